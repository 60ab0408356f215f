#pragma once

// The headers that carry a call's options from one service to the next, over HTTP and gRPC.

#include <breakwater/priority.hpp>

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace breakwater::detail {

inline constexpr const char* time_left_header = "x-envoy-expected-rq-timeout-ms";
inline constexpr const char* attempt_header = "x-envoy-attempt-count";
inline constexpr const char* priority_header = "breakwater-priority";

/// None if `text` is anything but a number that fits.
inline std::optional<std::uint32_t> parse_count(std::string_view text) noexcept
{
    std::uint32_t number = 0;
    const auto read = std::from_chars(text.data(), text.data() + text.size(), number);
    return read.ec == std::errc() && read.ptr == text.data() + text.size() ? std::optional(number)
                                                                           : std::nullopt;
}

inline std::optional<priority> parse_priority(std::string_view text) noexcept
{
    for (const priority each : {priority::low, priority::normal, priority::high, priority::critical})
        if (text == to_string(each))
            return each;
    return std::nullopt;
}

} // namespace breakwater::detail
