#include "option_check.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace breakwater::detail {
namespace {

std::string shortest_text(double value)
{
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

} // namespace

[[gnu::noinline]] void refuse_count(std::string_view policy, std::string_view option, std::int64_t value,
                                    std::int64_t low, std::int64_t high)
{
    throw bad_option(policy, std::string(option), std::to_string(value),
                     high == unlimited.get() ? "at least " + std::to_string(low)
                                             : "from " + std::to_string(low) + " to " + std::to_string(high));
}

void option_check::visit(name option, count& value, std::int64_t low, std::int64_t high)
{
    if (value.get() < low || value.get() > high)
        refuse_count(policy_, path_ + std::string(option), value.get(), low, high);
}

void option_check::visit(name option, double& value, double low, double high)
{
    if (std::isnan(value) || value < low || value > high)
        refuse_value(option, shortest_text(value),
                     "from " + shortest_text(low) + " to " + shortest_text(high));
}

void option_check::visit(name option, time_span& value, sign wanted)
{
    const bool may_be_zero = wanted == sign::not_negative;
    if (value.get() < duration(may_be_zero ? 0 : 1))
        refuse_value(option, to_text(value.get()), may_be_zero ? "at least 0" : "more than 0");
}

void option_check::group(name option, const std::function<void()>& members)
{
    const std::string outer = std::exchange(path_, path_ + std::string(option) + ".");
    members();
    path_ = outer;
}

void option_check::refuse_value(name option, const std::string& value, const std::string& valid)
{
    throw bad_option(policy_, path_ + std::string(option), value, valid);
}

void check_options(std::string_view policy, const std::function<void(option_visitor&)>& list)
{
    option_check check(policy);
    list(check);
}

} // namespace breakwater::detail

namespace breakwater {

void option_visitor::at_least(name option, time_span value, const std::string& other, time_span low)
{
    if (value.get() < low.get())
        refuse_value(option, detail::to_text(value.get()),
                     "at least " + other + ", which is " + detail::to_text(low.get()));
}

void option_visitor::at_most(name option, count value, const std::string& other, count high)
{
    if (value.get() > high.get())
        refuse_value(option, std::to_string(value.get()),
                     "at most " + other + ", which is " + std::to_string(high.get()));
}

} // namespace breakwater
