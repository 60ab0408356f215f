#include "breaker_settings.hpp"

#include "support/option_check.hpp"

#include <cmath>

namespace breakwater {
namespace {

template <class Rule>
std::optional<detail::rate_settings> read_rate(const std::optional<Rule>& rule)
{
    if (!rule)
        return std::nullopt;
    const auto* latest = std::get_if<last_calls>(&rule->window);
    return detail::rate_settings{rule->threshold, latest ? latest->calls.get() : 0,
                                 latest ? duration() : std::get<time_span>(rule->window).get(),
                                 rule->minimum_calls.get()};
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
        detail::option_check("circuit_breaker")
            .refuse_value("trip", "two rules of one kind", "rules of different kinds");
    left = left ? left : right;
}

} // namespace

trip_rule operator|(trip_rule left, const trip_rule& right)
{
    join(left.consecutive, right.consecutive);
    join(left.failures, right.failures);
    join(left.slow_calls, right.slow_calls);
    join(left.share, right.share);
    return left;
}

namespace detail {

breaker_settings::breaker_settings(const circuit_breaker_options& options)
    : consecutive_failures(options.trip.consecutive ? options.trip.consecutive->failures.get() : 0),
      failure_rate(read_rate(options.trip.failures)),
      slow_call_rate(read_rate(options.trip.slow_calls)),
      share(options.trip.share),
      slower_than(options.trip.slow_calls ? options.trip.slow_calls->slower_than.get() : forever),
      open_periods{options.open_for, options.open_for, 1, 0},
      trial_calls(options.trial_calls.get()),
      trial_lease(options.trial_lease.get()),
      max_waiting(options.wait_for_verdict && !options.observe_only ? options.max_waiting.get() : 0),
      ramp_up(options.ramp_up.get()),
      observe_only(options.observe_only),
      count_missed_deadlines(options.count_missed_deadlines),
      obeys_retry_after(options.obeys_retry_after),
      when(options.when),
      healthy_when(options.healthy_when)
{
    checked_options("circuit_breaker", options);
    if (const auto& growth = options.growth)
        open_periods = {options.open_for, growth->max, growth->multiplier, growth->jitter};
}

std::string breaker_settings::summary() const
{
    std::string text;
    if (consecutive_failures != 0)
        text += " or " + std::to_string(consecutive_failures) + " failures in a row";
    if (failure_rate)
        text += " or failure of " + summary_of(*failure_rate);
    if (share)
        text += " or " + std::to_string(share->minimum_failures.get()) + " failures that are " +
                std::to_string(std::lround(share->threshold * 100)) + "% of recent calls";
    if (slow_call_rate)
        text += " or " + to_text(slower_than) + " for " + summary_of(*slow_call_rate);
    return "opens for " + to_text(open_periods.initial.get()) + " on" + text.substr(3) +
           (observe_only ? ", observing only" : "");
}

} // namespace detail
} // namespace breakwater
