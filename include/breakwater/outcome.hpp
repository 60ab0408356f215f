#pragma once

#include <breakwater/errc.hpp>

#include <boost/outcome/boost_outcome.hpp>
#include <boost/outcome/std_outcome.hpp>

#include <exception>
#include <type_traits>

namespace breakwater {

/// A value, or a failure: always a code, and with it the exception if one was thrown.
template <class T>
using outcome = BOOST_OUTCOME_V2_NAMESPACE::boost_outcome<T, error_code, std::exception_ptr>;

/// The type of `as_outcome`.
struct as_outcome_t {
    explicit as_outcome_t() = default;
};

/// As a policy's last argument, asks for every ending as an `outcome` instead of an exception.
inline constexpr as_outcome_t as_outcome{};

namespace detail {

template <class T>
inline constexpr bool is_outcome = false;

template <class T, class Policy>
inline constexpr bool
    is_outcome<BOOST_OUTCOME_V2_NAMESPACE::basic_outcome<T, error_code, std::exception_ptr, Policy>> = true;

} // namespace detail

/// `outcome<T>`, except that an outcome stays as it is, and a bare `error_code` becomes `outcome<void>`.
template <class T>
using outcome_of = std::conditional_t<detail::is_outcome<T>, T,
                                      outcome<std::conditional_t<std::is_same_v<T, error_code>, void, T>>>;

} // namespace breakwater
