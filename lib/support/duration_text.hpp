#pragma once

#include <breakwater/time.hpp>

#include <array>
#include <string>
#include <utility>

namespace breakwater::detail {

/// A duration as it would be written, such as "250ms".
inline std::string to_text(duration value)
{
    using namespace std::chrono_literals;
    if (value == forever)
        return "forever";
    if (value == duration::min())
        return "hugely negative or not a number";
    constexpr std::array<std::pair<duration, const char*>, 3> units{{{1s, "s"}, {1ms, "ms"}, {1us, "us"}}};
    for (const auto& [unit, symbol] : units)
        if (value % unit == duration::zero())
            return std::to_string(value / unit) + symbol;
    return std::to_string(value / 1ns) + "ns";
}

} // namespace breakwater::detail
