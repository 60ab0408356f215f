#include "support/option_check.hpp"

#include <breakwater/retry.hpp>

#include <array>

namespace breakwater {
namespace {

void list_shape(option_visitor& visitor, constant_backoff& schedule)
{
    visitor.visit("delay", schedule.delay, sign::not_negative);
}

void list_shape(option_visitor& visitor, custom_backoff& schedule)
{
    if (!schedule.delay)
        visitor.refuse_value("delay", "empty", "a function");
    visitor.visit("max", schedule.max, sign::not_negative);
}

template <class Growing>
void list_shape(option_visitor& visitor, Growing& schedule)
{
    visitor.visit("initial", schedule.initial, sign::not_negative);
    visitor.visit("max", schedule.max, sign::not_negative);
    visitor.at_least("max", schedule.max, "backoff.initial", schedule.initial);
    if constexpr (std::is_same_v<Growing, exponential_backoff>)
        visitor.visit("multiplier", schedule.multiplier, 1, 1000);
}

void list_backoff(option_visitor& visitor, backoff& schedule)
{
    const std::size_t type = visitor.choose("type", {"exponential", "constant", "linear"}, schedule.index());
    if (type != schedule.index())
        schedule =
            std::array<backoff, 3>{exponential_backoff(), constant_backoff(), linear_backoff()}.at(type);
    std::visit(
        [&](auto& chosen) {
            list_shape(visitor, chosen);
            visitor.visit("jitter", chosen.jitter, 0, 1);
        },
        schedule);
}

} // namespace

void list_options(option_visitor& visitor, retry_options& options)
{
    visitor.visit("max_attempts", options.max_attempts, 1, unlimited.get());
    visitor.group("backoff", [&] { list_backoff(visitor, options.backoff); });
    visitor.visit("when", options.when);
    visitor.visit("budget", options.budget);
    visitor.visit("max_retry_after", options.max_retry_after, sign::not_negative);
    visitor.visit("name", options.name);
    visitor.visit("when_rejected", options.when_rejected);
}

void list_options(option_visitor& visitor, retry_budget_options& options)
{
    visitor.visit("ratio", options.ratio, 0, 1000);
    visitor.visit("allowance", options.allowance, 0, most_counted);
    visitor.visit("per_second", options.per_second, 0, 1e9);
    visitor.visit("capacity", options.capacity, 1, most_counted);
    visitor.at_most("allowance", options.allowance, "capacity", options.capacity);
}

} // namespace breakwater
