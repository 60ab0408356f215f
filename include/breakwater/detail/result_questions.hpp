#pragma once

#include <breakwater/errc.hpp>
#include <breakwater/outcome.hpp>
#include <breakwater/retry_advice.hpp>
#include <breakwater/time.hpp>

#include <concepts>
#include <exception>
#include <optional>

namespace breakwater {

template <class T>
struct result_traits {};

} // namespace breakwater

namespace breakwater::detail {

template <class T>
concept has_error_trait = requires(const T& value) {
    { result_traits<T>::error(value) } -> std::convertible_to<error_code>;
};

/// A member that is there but cannot be called, which would otherwise be passed over in silence.
template <class T, class Traits = result_traits<T>>
concept has_trait_slip =
    (requires { &Traits::error; } && !has_error_trait<T>) ||
    (requires { &Traits::retry_after; } && !requires(const T& value) { Traits::retry_after(value); }) ||
    (requires { &Traits::is_permanent; } && !requires(const T& value) { Traits::is_permanent(value); }) ||
    (requires { &Traits::is_conflict; } && !requires(const T& value) { Traits::is_conflict(value); }) ||
    (requires { &Traits::advice; } && !requires(const T& value) { Traits::advice(value); });

template <bool HasSlip>
constexpr bool refuse_trait_slip()
{
    static_assert(!HasSlip,
                  "breakwater: each function of result_traits<T> must be static and take a const T&, "
                  "and error must return a breakwater::error_code");
    return true;
}

template <class T>
concept can_fail = refuse_trait_slip<has_trait_slip<T>>() && has_error_trait<T>;

template <class T>
concept carries_error = result_traits<T>::carries_error;

template <class T>
concept made_from_error = requires(error_code code) { result_traits<T>::from_error(code); };

template <class T>
concept has_settable_error =
    requires(T& value, error_code code) { result_traits<T>::set_error(value, code); };

// Each member of `result_traits`, or its default.

template <class T>
error_code error_in([[maybe_unused]] const T& value)
{
    if constexpr (can_fail<T>)
        return result_traits<T>::error(value);
    else
        return {};
}

template <class T>
std::optional<duration> retry_after_in([[maybe_unused]] const T& value)
{
    if constexpr (requires { result_traits<T>::retry_after(value); })
        return result_traits<T>::retry_after(value);
    else
        return std::nullopt;
}

template <class T>
bool is_permanent([[maybe_unused]] const T& value)
{
    if constexpr (requires { result_traits<T>::is_permanent(value); })
        return result_traits<T>::is_permanent(value);
    else
        return false;
}

template <class T>
bool is_conflict([[maybe_unused]] const T& value)
{
    if constexpr (requires { result_traits<T>::is_conflict(value); })
        return result_traits<T>::is_conflict(value);
    else
        return false;
}

template <class T>
retry_advice advice_in([[maybe_unused]] const T& value)
{
    if constexpr (requires { result_traits<T>::advice(value); })
        return result_traits<T>::advice(value);
    else
        return retry_advice::none;
}

template <class T>
std::exception_ptr exception_in([[maybe_unused]] const T& value) noexcept
{
    if constexpr (is_outcome<T>)
        return value.has_exception() ? value.assume_exception() : nullptr;
    else if constexpr (requires { result_traits<T>::exception(value); })
        return result_traits<T>::exception(value);
    else
        return nullptr;
}

} // namespace breakwater::detail
