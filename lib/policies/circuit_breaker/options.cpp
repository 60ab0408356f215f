#include "support/option_check.hpp"

#include <breakwater/circuit_breaker_options.hpp>

namespace breakwater {
namespace {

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
        visitor.at_most("minimum_calls", rule.minimum_calls, "window", latest->calls);
    } else {
        visitor.visit("window", std::get<time_span>(rule.window), sign::positive);
    }
}

void list_trip(option_visitor& visitor, trip_rule& trip)
{
    visitor.if_set("consecutive_failures", trip.consecutive, {}, [&](consecutive_failures& rule) {
        visitor.visit("consecutive_failures", rule.failures, 1, most_counted);
    });
    visitor.optional_group("failure_rate", trip.failures,
                           [&](failure_rate& rule) { list_rate(visitor, rule); });
    visitor.optional_group("slow_call_rate", trip.slow_calls, [&](slow_call_rate& rule) {
        visitor.visit("slower_than", rule.slower_than, sign::positive);
        list_rate(visitor, rule);
    });
    visitor.optional_group("failure_share", trip.share,
                           [&](failure_share& rule) { list_options(visitor, rule); });
}

} // namespace

void list_options(option_visitor& visitor, failure_share& rule)
{
    visitor.visit("threshold", rule.threshold, 0.001, 1);
    visitor.visit("window", rule.window, 1, 1000);
    visitor.visit("minimum_failures", rule.minimum_failures, 1, most_counted);
    visitor.at_most("minimum_failures", rule.minimum_failures, "window", rule.window);
    visitor.visit("max_age", rule.max_age, sign::positive);
}

void list_options(option_visitor& visitor, circuit_breaker_options& options)
{
    // A file that names any rules gives them all.
    if (visitor.is_set("trip", false)) {
        options.trip = {};
        options.trip.consecutive.reset();
    }
    visitor.group("trip", [&] { list_trip(visitor, options.trip); });
    if (!options.trip.consecutive && !options.trip.failures && !options.trip.slow_calls &&
        !options.trip.share)
        visitor.refuse_value("trip", "empty", "at least one rule");
    visitor.visit("open_for", options.open_for, sign::positive);
    visitor.visit("trial_calls", options.trial_calls, 1, most_counted);
    visitor.visit("trial_lease", options.trial_lease, sign::positive);
    visitor.visit("wait_for_verdict", options.wait_for_verdict);
    visitor.visit("max_waiting", options.max_waiting, 1, most_counted);
    visitor.visit("when", options.when);
    visitor.visit("healthy_when", options.healthy_when);
    visitor.visit("name", options.name);
    visitor.optional_group("growth", options.growth, [&](open_growth& growth) {
        visitor.visit("multiplier", growth.multiplier, 1, 1000);
        visitor.visit("max", growth.max, sign::positive);
        visitor.at_least("max", growth.max, "open_for", options.open_for);
        visitor.visit("jitter", growth.jitter, 0, 1);
    });
    visitor.visit("ramp_up", options.ramp_up, sign::not_negative);
    visitor.visit("observe_only", options.observe_only);
    visitor.visit("count_missed_deadlines", options.count_missed_deadlines);
    visitor.visit("fleet", options.fleet);
    visitor.visit("obeys_retry_after", options.obeys_retry_after);
}

} // namespace breakwater
