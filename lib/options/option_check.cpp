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

void option_check::visit(name option, count& value, std::int64_t low, std::int64_t high)
{
    if (value.get() < low || value.get() > high)
        require(false, option, std::to_string(value.get()),
                high == unlimited.get() ? "at least " + std::to_string(low)
                                        : "from " + std::to_string(low) + " to " + std::to_string(high));
}

void option_check::visit(name option, double& value, double low, double high)
{
    require(value >= low && value <= high, option, shortest(value),
            "from " + shortest(low) + " to " + shortest(high));
}

void option_check::visit(name option, time_span& value, sign wanted)
{
    const bool may_be_zero = wanted == sign::not_negative;
    require(value.get() >= duration(may_be_zero ? 0 : 1), option, to_text(value.get()),
            may_be_zero ? "at least 0" : "more than 0");
}

void option_check::group(name option, const std::function<void()>& members)
{
    const std::string outer = std::exchange(path_, path_ + std::string(option) + ".");
    members();
    path_ = outer;
}

void option_check::require(bool holds, name option, const std::string& value, const std::string& valid)
{
    if (!holds)
        throw bad_option(policy_, path_ + std::string(option), "is " + value + ", but must be " + valid);
}

} // namespace breakwater::detail
