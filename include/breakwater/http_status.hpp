#pragma once

// What HTTP's statuses mean to the policies. It needs nothing of Beast's, so every file can have it.

#include <breakwater/errc.hpp>
#include <breakwater/time.hpp>

#include <optional>
#include <string_view>

namespace breakwater::http {

/// The category of a failing response's code, whose value is the status.
const boost::system::error_category& status_category() noexcept;

// A failing response with one of these headers gives its `retry_advice`. The first is Envoy's.
inline constexpr const char* overloaded_header = "x-envoy-overloaded";
inline constexpr const char* retries_used_up_header = "breakwater-retries-used-up";

/// 408, 425, 429 and 5xx.
constexpr bool is_failure(int status) noexcept
{
    return status == 408 || status == 425 || status == 429 || status / 100 == 5;
}

/// The server does not have the method or the version, or the network wants a login. Trying again cannot
/// help.
constexpr bool is_permanent(int status) noexcept
{
    return status == 501 || status == 505 || status == 511;
}

/// Reads a date in any of the three forms that HTTP allows.
std::optional<std::chrono::sys_seconds> parse_date(std::string_view text);

/// The wait that a `Retry-After` value asks for; none if it is junk or in the past. A date is reckoned from
/// `date`, the response's own, so that the two machines' clocks need not agree; failing that, from ours.
std::optional<duration> parse_retry_after(std::string_view value, std::string_view date = {});

} // namespace breakwater::http
