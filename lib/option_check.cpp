#include "option_check.hpp"

#include <array>
#include <charconv>
#include <stdexcept>
#include <utility>

namespace breakwater::detail {
namespace {

std::string shortest(double value)
{
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

} // namespace

std::string to_text(duration value)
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

std::int64_t option_check::in_range(std::string_view option, count value, std::int64_t low,
                                    std::int64_t high) const
{
    if (value.get() < low || value.get() > high)
        refuse(option, std::to_string(value.get()),
               high == unlimited.get() ? "at least " + std::to_string(low)
                                       : "from " + std::to_string(low) + " to " + std::to_string(high));
    return value.get();
}

double option_check::in_range(std::string_view option, double value, double low, double high) const
{
    const bool valid = value >= low && value <= high; // false for NaN
    if (!valid)
        refuse(option, shortest(value), "from " + shortest(low) + " to " + shortest(high));
    return value;
}

duration option_check::positive(std::string_view option, time_span value) const
{
    if (value.get() <= duration::zero())
        refuse(option, to_text(value.get()), "more than 0");
    return value.get();
}

duration option_check::not_negative(std::string_view option, time_span value) const
{
    if (value.get() < duration::zero())
        refuse(option, to_text(value.get()), "at least 0");
    return value.get();
}

duration option_check::at_least(std::string_view option, time_span value, std::string_view other,
                                duration low) const
{
    if (value.get() < low)
        refuse(option, to_text(value.get()), "at least " + std::string(other) + ", which is " + to_text(low));
    return value.get();
}

void option_check::refuse(std::string_view option, std::string_view value, std::string_view valid) const
{
    std::string message = "breakwater: ";
    message.append(policy_).append(": ").append(option).append(" is ").append(value);
    throw std::invalid_argument(message.append(", but must be ").append(valid));
}

} // namespace breakwater::detail
