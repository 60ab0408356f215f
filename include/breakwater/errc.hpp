#pragma once

#include <boost/system/error_code.hpp>

#include <type_traits>

namespace breakwater {

using error_code = boost::system::error_code;

/// Breakwater's own errors. Cancellation is `asio::error::operation_aborted`.
enum class errc {
    circuit_open = 1, ///< A circuit breaker refused the call.
    timed_out,        ///< A deadline passed.
    bulkhead_full,    ///< A bulkhead had no permit, or none in time.
    rate_limited,     ///< A rate limiter had no token, or none in time.
    exception,        ///< The call threw something other than `boost::system::system_error`.
    bad_result,       ///< The call returned a value that counts as a failure and has no code of its own.
};

/// The category of `errc`.
const boost::system::error_category& error_category() noexcept;

inline error_code make_error_code(errc value) noexcept
{
    return {static_cast<int>(value), error_category()};
}

} // namespace breakwater

template <>
struct boost::system::is_error_code_enum<breakwater::errc> : std::true_type {};
