#include "option_list.hpp"

#include <algorithm>
#include <array>

namespace breakwater::detail {
namespace {

template <class T, class Members>
void if_set(option_visitor& visitor, std::string_view option, std::optional<T>& value, T otherwise,
            Members members)
{
    if (!visitor.is_set(option, value.has_value()))
        value.reset();
    else
        members(value ? *value : value.emplace(otherwise));
}

template <class T, class Members>
void optional_group(option_visitor& visitor, std::string_view option, std::optional<T>& value,
                    Members members)
{
    if_set(visitor, option, value, T(),
           [&](T& present) { visitor.group(option, [&] { members(present); }); });
}

void at_least(option_visitor& visitor, std::string_view option, time_span value, const std::string& other,
              time_span low)
{
    if (value.get() < low.get())
        visitor.refuse_value(option, to_text(value.get()),
                             "at least " + other + ", which is " + to_text(low.get()));
}

void at_most(option_visitor& visitor, std::string_view option, count value, const std::string& other,
             count high)
{
    if (value.get() > high.get())
        visitor.refuse_value(option, std::to_string(value.get()),
                             "at most " + other + ", which is " + std::to_string(high.get()));
}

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
    at_least(visitor, "max", schedule.max, "backoff.initial", schedule.initial);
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

template <class Rule>
void list_rate(option_visitor& visitor, Rule& rule)
{
    visitor.visit("threshold", rule.threshold, 0.001, 1);
    visitor.visit("minimum_calls", rule.minimum_calls, 1, most_counted);
    const bool was_duration = std::holds_alternative<time_span>(rule.window);
    if (visitor.is_duration("window", was_duration) != was_duration)
        rule.window = was_duration ? call_window(last_calls()) : call_window(forever);
    if (auto* latest = std::get_if<last_calls>(&rule.window)) {
        visitor.visit("window", latest->calls, 1, 100'000);
        at_most(visitor, "minimum_calls", rule.minimum_calls, "window", latest->calls);
    } else {
        visitor.visit("window", std::get<time_span>(rule.window), sign::positive);
    }
}

void list_trip(option_visitor& visitor, trip_rule& trip)
{
    if_set(visitor, "consecutive_failures", trip.consecutive, {}, [&](consecutive_failures& rule) {
        visitor.visit("consecutive_failures", rule.failures, 1, most_counted);
    });
    optional_group(visitor, "failure_rate", trip.failures,
                   [&](failure_rate& rule) { list_rate(visitor, rule); });
    optional_group(visitor, "slow_call_rate", trip.slow_calls, [&](slow_call_rate& rule) {
        visitor.visit("slower_than", rule.slower_than, sign::positive);
        list_rate(visitor, rule);
    });
}

} // namespace

void list_options(option_visitor& visitor, timeout_settings& options)
{
    using enum asio::cancellation_type;
    constexpr std::array types{terminal, partial, total};
    visitor.visit("limit", options.limit, sign::positive);
    const auto type =
        static_cast<std::size_t>(std::ranges::find(types, options.cancellation) - types.begin());
    if (type == types.size())
        visitor.refuse_value("cancellation", std::to_string(static_cast<unsigned>(options.cancellation)),
                             "terminal, partial or total");
    options.cancellation = types.at(visitor.choose("cancellation", {"terminal", "partial", "total"}, type));
    visitor.visit("grace", options.grace, sign::positive);
    visitor.visit("name", options.name);
    // `abandon` is left out: only the code knows whether its calls own what they use.
}

void list_options(option_visitor& visitor, retry_options& options)
{
    visitor.visit("max_attempts", options.max_attempts, 1, unlimited.get());
    visitor.group("backoff", [&] { list_backoff(visitor, options.backoff); });
    visitor.visit("when", options.when);
    visitor.visit("budget", options.budget);
    visitor.visit("max_retry_after", options.max_retry_after, sign::not_negative);
    visitor.visit("name", options.name);
}

void list_options(option_visitor& visitor, retry_budget_options& options)
{
    visitor.visit("ratio", options.ratio, 0, 1000);
    visitor.visit("allowance", options.allowance, 0, most_counted);
    visitor.visit("per_second", options.per_second, 0, 1e9);
    visitor.visit("capacity", options.capacity, 1, most_counted);
    at_most(visitor, "allowance", options.allowance, "capacity", options.capacity);
}

void list_options(option_visitor& visitor, circuit_breaker_options& options)
{
    // A file that names any rules gives them all.
    if (visitor.is_set("trip", false)) {
        options.trip = {};
        options.trip.consecutive.reset();
    }
    visitor.group("trip", [&] { list_trip(visitor, options.trip); });
    if (!options.trip.consecutive && !options.trip.failures && !options.trip.slow_calls)
        visitor.refuse_value("trip", "empty", "at least one rule");
    visitor.visit("open_for", options.open_for, sign::positive);
    visitor.visit("trial_calls", options.trial_calls, 1, most_counted);
    visitor.visit("trial_lease", options.trial_lease, sign::positive);
    visitor.visit("wait_for_verdict", options.wait_for_verdict);
    visitor.visit("max_waiting", options.max_waiting, 1, most_counted);
    visitor.visit("when", options.when);
    visitor.visit("healthy_when", options.healthy_when);
    visitor.visit("name", options.name);
    optional_group(visitor, "growth", options.growth, [&](open_growth& growth) {
        visitor.visit("multiplier", growth.multiplier, 1, 1000);
        visitor.visit("max", growth.max, sign::positive);
        at_least(visitor, "max", growth.max, "open_for", options.open_for);
        visitor.visit("jitter", growth.jitter, 0, 1);
    });
    visitor.visit("ramp_up", options.ramp_up, sign::not_negative);
    visitor.visit("observe_only", options.observe_only);
    visitor.visit("count_missed_deadlines", options.count_missed_deadlines);
    visitor.visit("fleet", options.fleet);
}

void list_options(option_visitor& visitor, bulkhead_options& options)
{
    visitor.visit("max_concurrent", options.max_concurrent, 1, most_counted);
    visitor.visit("max_queued", options.max_queued, 0, most_counted);
    visitor.visit("max_wait", options.max_wait, sign::not_negative);
    visitor.visit("name", options.name);
    optional_group(visitor, "adaptive", options.adaptive, [&](adaptive_limit& adaptive) {
        visitor.visit("min", adaptive.min, 1, most_counted);
        visitor.visit("initial", adaptive.initial, 1, most_counted);
        at_most(visitor, "min", adaptive.min, "adaptive.initial", adaptive.initial);
        at_most(visitor, "initial", adaptive.initial, "max_concurrent", options.max_concurrent);
        visitor.visit("tolerance", adaptive.tolerance, 1.25, 100);
    });
}

void list_options(option_visitor& visitor, rate_limiter_options& options)
{
    visitor.visit("limit", options.limit, 1, most_counted);
    visitor.visit("per", options.per, sign::positive);
    if_set(visitor, "burst", options.burst, options.limit,
           [&](count& burst) { visitor.visit("burst", burst, 1, most_counted); });
    const double fills = static_cast<double>(options.burst.value_or(options.limit).get()) /
                         static_cast<double>(options.limit.get());
    if (options.per.get() * fills > std::chrono::years(50))
        visitor.refuse_value("per", to_text(options.per.get()),
                             "short enough for burst tokens to come within 50 years");
    visitor.visit("max_wait", options.max_wait, sign::not_negative);
    visitor.visit("max_queued", options.max_queued, 0, most_counted);
    visitor.visit("name", options.name);
    visitor.visit("fleet", options.fleet);
}

void list_options(option_visitor& visitor, hedge_options& options)
{
    visitor.visit("after", options.after, sign::not_negative);
    visitor.visit("max_attempts", options.max_attempts, 1, 100);
    if_set(visitor, "quantile", options.quantile, 0.95,
           [&](double& quantile) { visitor.visit("quantile", quantile, 0.5, 0.999); });
    visitor.visit("when", options.when);
    visitor.visit("budget", options.budget);
    visitor.visit("name", options.name);
}

void list_options(option_visitor& visitor, chaos_options& options)
{
    visitor.visit("enabled", options.enabled);
    visitor.visit("fault_rate", options.fault_rate, 0, 1);
    if (!options.fault)
        visitor.refuse_value("fault", "no error", "an error");
    visitor.visit("delay_rate", options.delay_rate, 0, 1);
    visitor.visit("delay", options.delay, sign::not_negative);
    visitor.visit("name", options.name);
}

void list_options(option_visitor& visitor, cache_options& options)
{
    visitor.visit("max_entries", options.max_entries, 1, most_counted);
    visitor.visit("fresh_for", options.fresh_for, sign::not_negative);
    visitor.visit("stale_for", options.stale_for, sign::not_negative);
    visitor.visit("max_waiting", options.max_waiting, 0, most_counted);
}

void list_options(option_visitor& visitor, keyed_options& options)
{
    visitor.visit("max_keys", options.max_keys, 1, most_counted);
}

} // namespace breakwater::detail
