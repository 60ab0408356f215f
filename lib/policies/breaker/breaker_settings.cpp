#include "breaker_settings.hpp"

#include "option_check.hpp"

#include <cmath>

namespace breakwater {
namespace {

constexpr detail::option_check breaker_check("circuit_breaker");

template <class Rule>
detail::rate_settings read_rate(const std::string& name, const Rule& rule)
{
    detail::rate_settings rate{breaker_check.in_range(name + ".threshold", rule.threshold, 0.001, 1.0),
                               0,
                               {},
                               breaker_check.in_range(name + ".minimum_calls", rule.minimum_calls, 1)};
    if (const auto* latest = std::get_if<last_calls>(&rule.window)) {
        rate.window_calls = breaker_check.in_range(name + ".window", latest->calls, 1, 100'000);
        if (rate.minimum_calls > rate.window_calls)
            breaker_check.refuse(name + ".minimum_calls", std::to_string(rate.minimum_calls),
                                 "at most " + name + ".window, which is " +
                                     std::to_string(rate.window_calls));
    } else {
        rate.window_length = breaker_check.positive(name + ".window", std::get<time_span>(rule.window));
    }
    return rate;
}

std::string summary_of(const detail::rate_settings& rate)
{
    return std::to_string(std::lround(rate.threshold * 100)) + "% of the last " +
           (rate.window_calls != 0 ? std::to_string(rate.window_calls) + " calls"
                                   : detail::to_text(rate.window_length));
}

template <class Rule>
void join(std::optional<Rule>& left, const std::optional<Rule>& right)
{
    if (left && right)
        breaker_check.refuse("trip", "two rules of one kind", "rules of different kinds");
    left = left ? left : right;
}

} // namespace

trip_rule operator|(trip_rule left, const trip_rule& right)
{
    join(left.consecutive, right.consecutive);
    join(left.failures, right.failures);
    join(left.slow_calls, right.slow_calls);
    return left;
}

namespace detail {

breaker_settings::breaker_settings(const circuit_breaker_options& options)
    : open_periods{breaker_check.positive("open_for", options.open_for), options.open_for, 1, 0},
      trial_calls(breaker_check.in_range("trial_calls", options.trial_calls, 1)),
      trial_lease(breaker_check.positive("trial_lease", options.trial_lease)),
      max_waiting(breaker_check.in_range("max_waiting", options.max_waiting, 1)),
      ramp_up(breaker_check.not_negative("ramp_up", options.ramp_up)),
      observe_only(options.observe_only),
      count_missed_deadlines(options.count_missed_deadlines),
      when(options.when),
      healthy_when(options.healthy_when)
{
    if (!options.wait_for_verdict || observe_only)
        max_waiting = 0;
    const trip_rule& trip = options.trip;
    if (trip.consecutive)
        consecutive_failures = breaker_check.in_range("trip.failures", trip.consecutive->failures, 1);
    if (trip.failures)
        failure_rate = read_rate("failure_rate", *trip.failures);
    if (trip.slow_calls) {
        slow_call_rate = read_rate("slow_call_rate", *trip.slow_calls);
        slower_than = breaker_check.positive("slow_call_rate.slower_than", trip.slow_calls->slower_than);
    }
    if (!trip.consecutive && !trip.failures && !trip.slow_calls)
        breaker_check.refuse("trip", "empty", "at least one rule");
    if (const auto& growth = options.growth)
        open_periods = {options.open_for,
                        breaker_check.at_least("growth.max", growth->max, "open_for", options.open_for.get()),
                        breaker_check.in_range("growth.multiplier", growth->multiplier, 1.0, 1000.0),
                        breaker_check.in_range("growth.jitter", growth->jitter, 0.0, 1.0)};
}

std::string breaker_settings::summary() const
{
    std::string text;
    if (consecutive_failures != 0)
        text += " or " + std::to_string(consecutive_failures) + " failures in a row";
    if (failure_rate)
        text += " or failure of " + summary_of(*failure_rate);
    if (slow_call_rate)
        text += " or " + to_text(slower_than) + " for " + summary_of(*slow_call_rate);
    return "opens for " + to_text(open_periods.initial.get()) + " on" + text.substr(3) +
           (observe_only ? ", observing only" : "");
}

} // namespace detail
} // namespace breakwater
