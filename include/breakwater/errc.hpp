#pragma once

#include <boost/system/error_code.hpp>

#include <concepts>
#include <string>
#include <system_error>
#include <type_traits>

namespace breakwater {

using error_code = boost::system::error_code;

/// Breakwater's own errors. Cancellation is `asio::error::operation_aborted`.
enum class errc {
    circuit_open = 1, ///< A circuit breaker refused the call.
    timed_out,        ///< A deadline passed.
    bulkhead_full,    ///< A bulkhead had no permit, or none in time.
    rate_limited,     ///< A rate limiter had no token, or none in time.
    exception,        ///< The call threw something other than Boost's or the standard `system_error`.
    bad_result,       ///< The call returned a value that counts as a failure and has no code of its own.
    too_many_keys,    ///< A keyed policy had no room for a new key.
    no_endpoints,     ///< A balancer's list of endpoints is empty.
    overloaded,       ///< A load shedder refused the call.
    draining,         ///< The pipeline is shutting down.
};

namespace detail {

// Declared here so that making a code calls nothing.
class errc_category final : public boost::system::error_category {
public:
    constexpr errc_category() noexcept : error_category(0xb7ea'4a7e'91c3'5d02) {}

    using error_category::message;
    const char* name() const noexcept override { return "breakwater"; }
    std::string message(int value) const override;
    boost::system::error_condition default_error_condition(int value) const noexcept override;
};

inline constinit const errc_category the_errc_category;

} // namespace detail

/// The category of `errc`.
inline const boost::system::error_category& error_category() noexcept
{
    return detail::the_errc_category;
}

inline error_code make_error_code(errc value) noexcept
{
    return {static_cast<int>(value), error_category()};
}

/// For results that carry a `std::error_code`.
template <std::same_as<std::error_code> Code>
bool operator==(const Code& code, errc value) noexcept
{
    return error_code(code) == make_error_code(value);
}

} // namespace breakwater

template <>
struct boost::system::is_error_code_enum<breakwater::errc> : std::true_type {};
