#include "limit_finder.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace breakwater::detail {
namespace {

using namespace std::chrono_literals;

constexpr int cuts_between_baselines = 8;
constexpr int cohorts_held_after_throttling = 8;
constexpr duration baseline_memory = 10s;
constexpr double beyond_chance = 10;
constexpr duration capacity_memory = 30s;
constexpr duration longest_hold = 10s;
constexpr duration unused_until_released = 2s;

double error_of_share(double share, const cohort_summary& calls) noexcept
{
    return std::sqrt(share * (1 - share) / static_cast<double>(std::max<std::int64_t>(calls.size, 1)));
}

// A lost call's latency is its deadline, however long the queue is, so served calls show a change better.
double fall_in_delay(const cohort_summary& before, const cohort_summary& after) noexcept
{
    const bool can_compare_served = std::min(before.served, after.served) >= 8;
    return std::max(before.delay - after.delay,
                    can_compare_served ? before.served_delay - after.served_delay : 0);
}

} // namespace

void limit_finder::update(rules chosen) noexcept
{
    rules_ = chosen;
    set_ceiling(ceiling_);
}

void limit_finder::set_ceiling(std::int64_t next) noexcept
{
    ceiling_ = std::clamp(next, rules_.min, rules_.max);
    limit_ = has_found_capacity_ || experiment_ ? ceiling_ : std::clamp(limit_, rules_.min, ceiling_);
}

void limit_finder::raise() noexcept
{
    limit_ = std::min(2 * limit_, ceiling_);
}

void limit_finder::note_no_evidence() noexcept
{
    experiment_.reset();
    set_ceiling(2 * ceiling_);
}

void limit_finder::note_idleness(duration length, const std::optional<cohort_summary>& last_calls) noexcept
{
    // A breaker around the bulkhead may have stopped the calls. They will come back as strongly as before.
    if (length < capacity_memory && last_calls && surprise_at_losses(*last_calls) > beyond_chance)
        back_off(*last_calls);
    if (length < capacity_memory && has_found_capacity_)
        return;
    const std::int64_t used = std::max(limit_, rules_.initial);
    *this = limit_finder(rules_);
    limit_ = used;
    set_ceiling(rules_.max);
}

duration limit_finder::unloaded_latency() const noexcept
{
    return served_baseline_ ? time_span(std::chrono::duration<double>(std::exp(*served_baseline_))).get()
                            : duration();
}

/// The logarithm of the odds against losing so many calls by chance, since impatient callers always lose
/// some.
double limit_finder::surprise_at_losses(const cohort_summary& calls) const noexcept
{
    const double usual = std::clamp(usual_lost_share_, 0.1, 0.95);
    const double share = std::min(calls.lost_share(), 0.999);
    if (share <= usual)
        return 0;
    return static_cast<double>(calls.samples()) *
           ((share * std::log(share / usual)) + ((1 - share) * std::log((1 - share) / (1 - usual))));
}

bool limit_finder::has_collapsed(const cohort_summary& calls) noexcept
{
    if (calls.samples() != 0)
        surprise_ = calls.lost_share() > 0.75 ? surprise_ + surprise_at_losses(calls) : 0;
    // With no call ever served, every caller may simply be too impatient.
    return surprise_ > beyond_chance && served_baseline_ &&
           (calls.served == 0 || (ceiling_ > rules_.min && calls.is_standing()));
}

// With hardly a call served, a cut costs nothing. The service may be working through a backlog of calls that
// were given up, which only the smallest limit lets it catch up with.
void limit_finder::back_off(const cohort_summary& calls) noexcept
{
    // The longer a collapse lasts, the longer the limit then stays below where it happened.
    hold_ = std::min((ceiling_ > rules_.min ? duration() : hold_) + (6 * calls.length), longest_hold);
    if (ceiling_ > rules_.min)
        collapsed_at_ = std::min(experiment_ ? experiment_->ceiling_before : ceiling_,
                                 experiment_ ? experiment_->before.peak : calls.peak);
    experiment_.reset();
    has_found_capacity_ = true;
    calm_cohorts_ = 0;
    unused_for_ = {};
    set_ceiling(rules_.min);
}

void limit_finder::judge(const cohort_summary& calls)
{
    if (has_collapsed(calls)) {
        back_off(calls);
    } else if (experiment_) {
        judge_experiment(calls);
    } else if (is_throttled(calls)) {
        const auto peak = static_cast<double>(calls.peak);
        cut(strain::throttling, calls, std::max(peak / 2, std::min(calls.served_concurrency, peak - 1)),
            false);
    } else {
        adapt_throttled_share(calls);
        judge_delay(calls);
    }
}

void limit_finder::judge_delay(const cohort_summary& calls)
{
    if (calls.samples() == 0) {
        grow(calls);
        return;
    }
    // A baseline that was taken while the service was still busy gives way to a better one.
    if (baseline_samples_ == 0 || (has_found_capacity_ && calls.samples() >= 16 &&
                                   baseline_ - calls.delay > 0.2 + (3 * error_of(calls))))
        set_baseline(calls);
    const bool has_risen = calls.delay - last_delay_ > std::max(0.05, 2 * error_of(calls));
    rises_in_a_row_ = has_risen ? rises_in_a_row_ + 1 : 0;
    last_delay_ = calls.delay;

    // A burst makes a queue too, but one that drains. A service that has only become slower has a steady
    // delay.
    const bool is_strained = is_slow(calls) && calls.is_standing() &&
                             (calls.peak >= ceiling_ || rises_in_a_row_ >= 3 || calls.lost_share() > 0.1);
    strains_in_a_row_ = is_strained ? strains_in_a_row_ + 1 : 0;
    if (!is_strained) {
        adapt_baseline(calls);
        grow(calls);
    } else if (has_found_capacity_ || strains_in_a_row_ >= 2 || surprise_at_losses(calls) > beyond_chance) {
        strained_at_ = calls.met;
        const double share = std::clamp(std::exp(baseline_ - calls.delay), 0.5, 0.7);
        cut(strain::delay, calls, share * static_cast<double>(calls.met),
            cuts_++ % cuts_between_baselines == 0);
    }
}

void limit_finder::cut(strain against, const cohort_summary& calls, double to, bool seeks_baseline)
{
    const std::int64_t from = std::min(ceiling_, against == strain::delay ? calls.met : calls.peak);
    const std::int64_t next = std::max(rules_.min, std::min<std::int64_t>(std::llround(to), from - 1));
    strains_in_a_row_ = rises_in_a_row_ = calm_cohorts_ = 0;
    if (next >= from) {
        // There is nothing left to cut, so this is how the service is when unloaded.
        set_baseline(calls);
        usual_throttled_share_ = calls.throttled_share;
        return;
    }
    experiment_ = {against, ceiling_, std::log(static_cast<double>(from) / static_cast<double>(next)), calls,
                   seeks_baseline};
    set_ceiling(next);
}

void limit_finder::judge_experiment(const cohort_summary& calls)
{
    const experiment tried = *std::exchange(experiment_, std::nullopt);
    // Falling back to the usual share of 429s is only luck evening out.
    const bool has_helped =
        tried.against == strain::throttling
            ? calls.throttled_share < 0.6 * (usual_throttled_share_ > 0.05 ? usual_throttled_share_
                                                                           : tried.before.throttled_share)
            : calls.samples() != 0 &&
                  fall_in_delay(tried.before, calls) > std::max(0.35 * tried.cut_by, error_of(calls));
    last_delay_ = calls.delay;
    if (!has_helped && tried.follows_success && is_slow(calls) && ceiling_ > rules_.min) {
        // The cut before this one did help, so a backlog or bad luck may be hiding the effect of this one.
        cut(strain::delay, calls, static_cast<double>(ceiling_) / 2, tried.seeks_baseline);
        if (experiment_)
            experiment_->ceiling_before = tried.ceiling_before;
        return;
    }
    if (!has_helped) {
        if (tried.against == strain::throttling)
            usual_throttled_share_ = std::max(calls.throttled_share, tried.before.throttled_share);
        else if (calls.samples() != 0) {
            // A baseline that has risen this much is checked at the next cut.
            cuts_ = is_slow(calls) ? 0 : cuts_;
            set_baseline(calls);
        }
        set_ceiling(tried.ceiling_before);
        raise();
        return;
    }
    has_found_capacity_ = true;
    unused_for_ = {};
    collapsed_at_ = collapsed_at_ > 2 * tried.before.met ? 0 : collapsed_at_;
    if (tried.against == strain::throttling)
        calm_cohorts_ = -cohorts_held_after_throttling;
    else if (tried.seeks_baseline || is_slow(calls)) {
        const double share = std::clamp(rules_.tolerance * std::exp(baseline_ - calls.delay), 0.125, 0.5);
        cut(strain::delay, calls, share * static_cast<double>(ceiling_), tried.seeks_baseline);
        if (experiment_)
            experiment_->follows_success = true;
    }
}

void limit_finder::grow(const cohort_summary& calls)
{
    const bool is_used = calls.peak >= limit_;
    unused_for_ = is_used ? duration() : unused_for_ + calls.length;
    if (unused_for_ >= unused_until_released) {
        has_found_capacity_ = false;
        collapsed_at_ = cuts_ = 0;
    }
    if (!has_found_capacity_) {
        // Once for each cohort, and at least once a second, so that quiet callers learn as quickly as busy
        // ones.
        set_ceiling(ceiling_ << std::clamp<std::int64_t>(calls.length / 1s, 1, 30));
        if (is_used)
            raise();
    } else if (is_used) {
        calm_cohorts_ += calm_cohorts_ < 0 ? 1 + static_cast<int>(calls.length / 250ms) : 1;
        if (calm_cohorts_ > 0)
            grow_near_capacity(calls);
    }
}

void limit_finder::grow_near_capacity(const cohort_summary& calls)
{
    // It takes small steps, which grow for as long as no queue shows at the service.
    const bool shows_queue = calls.is_standing() && calls.delay - baseline_ > 0.15 + error_of(calls);
    calm_cohorts_ = shows_queue ? 1 : calm_cohorts_;
    double share = std::min(0.04 * std::exp2(calm_cohorts_ - 1), 0.5);
    share = !shows_queue && ceiling_ * 2 < strained_at_ ? 0.5 : share;
    const bool is_mostly_idle = calls.concurrency < 0.2 * static_cast<double>(calls.peak) && calls.lost == 0;
    if (!shows_queue && (ceiling_ * 4 <= collapsed_at_ || is_mostly_idle))
        share = ceiling_ * 16 <= collapsed_at_ ? 3 : 1;
    const std::int64_t next =
        ceiling_ + std::max<std::int64_t>(1, std::llround(share * static_cast<double>(ceiling_)));
    if (collapsed_at_ == 0 || next * 5 <= collapsed_at_ * 4 || is_mostly_idle) {
        set_ceiling(next);
        return;
    }
    hold_ -= calls.length;
    if (hold_ <= duration::zero())
        collapsed_at_ = calm_cohorts_ = 0;
}

// Each step is bounded, so that a brief spell of very fast or very slow answers changes little.
void limit_finder::adapt_baseline(const cohort_summary& calls) noexcept
{
    const double change = std::clamp(calls.delay - baseline_, -0.4, 0.4);
    // A rise may be our own doing, which only an experiment can tell.
    if (change > 0 && (rises_in_a_row_ > 1 || (has_found_capacity_ && calls.peak >= limit_)))
        return;
    const auto samples = static_cast<double>(calls.samples());
    const double by_age = std::chrono::duration<double>(calls.length) / baseline_memory;
    const double weight =
        std::min(0.5, std::max(samples / (baseline_samples_ + samples), has_found_capacity_ ? 0.2 : by_age));
    baseline_ += weight * change;
    baseline_variance_ += weight * (calls.delay_variance - baseline_variance_);
    usual_lost_share_ += weight * std::min(calls.lost_share() - usual_lost_share_, 0.2);
    if (calls.served != 0) {
        const double known = served_baseline_.value_or(calls.served_delay);
        served_baseline_ = known + (weight * std::clamp(calls.served_delay - known, -0.4, 0.4));
    }
    baseline_samples_ += samples;
}

void limit_finder::adapt_throttled_share(const cohort_summary& calls) noexcept
{
    // A service that throttles every call does so at any concurrency.
    if (calls.served == 0 && calls.throttled_share > 0.5)
        usual_throttled_share_ = 1;
    else if (calls.throttled_share <
                 usual_throttled_share_ - (2 * error_of_share(usual_throttled_share_, calls)) ||
             calls.throttled_share == 0)
        usual_throttled_share_ += 0.1 * (calls.throttled_share - usual_throttled_share_);
}

void limit_finder::set_baseline(const cohort_summary& calls) noexcept
{
    last_delay_ = baseline_ = calls.delay;
    baseline_variance_ = calls.delay_variance;
    baseline_samples_ = static_cast<double>(calls.samples());
    usual_lost_share_ = calls.lost_share();
    served_baseline_ = calls.served != 0 ? calls.served_delay : served_baseline_;
}

/// The standard error of the cohort's delay.
double limit_finder::error_of(const cohort_summary& calls) const noexcept
{
    const double variance =
        calls.samples() >= 16 ? calls.delay_variance : std::max(calls.delay_variance, baseline_variance_);
    return std::sqrt(variance / static_cast<double>(std::max<std::int64_t>(calls.samples(), 1)));
}

bool limit_finder::is_slow(const cohort_summary& calls) const noexcept
{
    const double error =
        std::hypot(error_of(calls), std::sqrt(baseline_variance_ / std::max(baseline_samples_, 1.0)));
    return calls.delay - baseline_ > std::max(std::log(rules_.tolerance), 2.5 * error);
}

bool limit_finder::is_throttled(const cohort_summary& calls) const noexcept
{
    const double share = calls.throttled_share;
    return calls.served != 0 && share > usual_throttled_share_ + 0.05 + (2 * error_of_share(share, calls));
}

} // namespace breakwater::detail
