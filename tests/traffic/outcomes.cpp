#include "outcomes.hpp"

#include "run.hpp"
#include "stacks.hpp"

namespace traffic {
namespace {

std::string of(int part, int whole)
{
    return std::to_string(part) + " of " + std::to_string(whole);
}

/// Whether `ours` served fewer than `theirs`, by more than `margin` of the calls and a little luck.
bool falls_short(const tally& ours, const tally& theirs, double margin)
{
    return ours.served + (margin * ours.offered) + 3 < theirs.served;
}

class examination {
public:
    explicit examination(const scenario& drawn) : drawn_(drawn), ours_(drawn, drawn.layers) {}

    std::vector<finding> findings()
    {
        using enum incident;
        const incident trouble = drawn_.trouble;
        if (trouble < slowing || (trouble == slowing ? drawn_.workers == 0 : drawn_.only_first_is_hit))
            check_no_harm();
        if ((trouble == refusing || trouble == hanging || trouble == throttling) && has(has_breaker))
            check_protection();
        if (trouble == overload && (has(has_queue) || has(adapts)))
            check_goodput();
        if (trouble >= slowing)
            check_recovery();
        return found_;
    }

private:
    bool has(bool (*test)(layer)) const { return any_layer(drawn_.layers, test); }
    double mid_incident() const { return (drawn_.incident_from + drawn_.incident_until) / 2; }

    void check_no_harm()
    {
        const tally with = ours_.between(drawn_.judged_from, drawn_.end);
        std::optional<std::string> breach;
        for (const layer each : drawn_.layers) {
            if (is_chosen_limit(each))
                continue;
            stack others = drawn_.layers;
            std::erase(others, each);
            if (each == layer::standard_pipeline)
                others.push_back(layer::standard_timeout);
            const run reference(drawn_, others);
            // A service that is so slow that callers lose over a fifth of their calls to it is not up.
            const tally slowed = reference.between(drawn_.incident_from, drawn_.incident_until);
            if (drawn_.trouble == incident::slowing && slowed.served < 0.8 * slowed.offered)
                continue;
            const tally without = reference.between(drawn_.judged_from, drawn_.end);
            breach = breach.value_or("");
            if (falls_short(with, without, 0.01))
                breach = "served " + of(with.served, with.offered) + ", but " +
                         std::to_string(without.served) + " without the " + to_string(stack{each});
        }
        if (breach)
            found_.push_back({promise::do_no_harm, *breach});
    }

    void check_protection()
    {
        const bool is_keyed = contains(drawn_.layers, layer::keyed_breaker);
        const bool calls_end =
            drawn_.trouble != incident::hanging || has(has_timeout) || drawn_.callers != patience::endless;
        // Callers whom the healthy service is always too slow for cannot tell that it hangs.
        const tally before = ours_.between(0, drawn_.incident_from);
        if (drawn_.trouble == incident::hanging && before.served == 0)
            return;
        // No one key of many has enough calls to show that the service is down.
        if (!calls_end || (is_keyed && drawn_.keys > 10))
            return;
        const double period = drawn_.trouble == incident::throttling ? drawn_.severity : 10;
        const double trials = 5 *
                              (is_keyed                   ? drawn_.keys
                               : drawn_.only_first_is_hit ? 1
                                                          : drawn_.replicas) *
                              (1 + ((drawn_.incident_until - mid_incident()) / period));
        const tally late = ours_.between(mid_incident(), drawn_.incident_until);
        const int sent = drawn_.only_first_is_hit ? late.attempts_at_first : late.attempts;
        const int offered = drawn_.only_first_is_hit ? late.offered / drawn_.replicas : late.offered;
        const bool holds = sent <= (offered / 4.0) + trials;
        found_.push_back({promise::protect, holds ? "" : of(sent, offered) + " calls were sent"});
    }

    // The yardstick is a limit with no queue that knows exactly how much capacity the service has left.
    void check_goodput()
    {
        const tally late = ours_.between(mid_incident(), drawn_.incident_until);
        const layer yardstick =
            contains(drawn_.layers, layer::queued_rate_limiter) ? layer::rate_limiter : layer::bulkhead;
        const tally ideal =
            run(drawn_, {yardstick}, drawn_.incident_from).between(mid_incident(), drawn_.incident_until);
        std::string breach;
        if (late.served + 3 < 0.75 * ideal.served)
            breach = "served " + std::to_string(late.served) + " where the ideal limit serves " +
                     std::to_string(ideal.served);
        else if (late.admitted_too_late > (0.01 * late.queued) + 3)
            breach = of(late.admitted_too_late, late.queued) + " calls left the queue with too little time";
        found_.push_back({promise::stay_useful, breach});
    }

    // Normal is what the same calls get from the user's own limits alone.
    void check_recovery()
    {
        // Five errors in a row open a lone breaker at any time, so it has no steady normal.
        const bool has_errors = drawn_.error_share + drawn_.bad_request_share > 0;
        if (contains(drawn_.layers, layer::lone_breaker) && has_errors)
            return;
        stack limits = drawn_.layers;
        std::erase_if(limits, [](layer each) { return !is_chosen_limit(each); });
        const tally after = ours_.between(drawn_.recovered_by, drawn_.end);
        const tally normal =
            run(drawn_, limits, drawn_.recovered_by - 5).between(drawn_.recovered_by, drawn_.end);
        found_.push_back({promise::recover, falls_short(after, normal, 0.05)
                                                ? "served " + of(after.served, after.offered) +
                                                      " afterwards, where normal is " +
                                                      std::to_string(normal.served)
                                                : ""});
    }

    const scenario& drawn_;
    run ours_;
    std::vector<finding> found_;
};

} // namespace

std::vector<finding> check(const scenario& drawn)
{
    return examination(drawn).findings();
}

} // namespace traffic
