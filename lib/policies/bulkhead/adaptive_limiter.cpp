#include "adaptive_limiter.hpp"

#include <algorithm>

namespace breakwater::detail {
namespace {

// How long it waits for evidence before it takes the old evidence to be out of date.
constexpr duration least_patience = std::chrono::seconds(5);

} // namespace

void adaptive_limiter::update(const std::optional<limit_finder::rules>& rules, std::int64_t fixed)
{
    const std::lock_guard lock(mutex_);
    is_on_ = rules.has_value();
    if (!rules) {
        finder_.reset();
        cohort_.reset();
        permits_.resize(fixed);
        return;
    }
    if (!finder_) {
        finder_.emplace(*rules);
        patience_ = least_patience;
        review_at_ = never;
        is_sampling_ = true;
    }
    finder_->update(*rules);
    apply_limit();
}

void adaptive_limiter::apply_limit()
{
    can_raise_ = finder_->limit() < finder_->ceiling();
    permits_.resize(finder_->limit());
}

bool adaptive_limiter::try_raise()
{
    if (!can_raise_)
        return false;
    const std::lock_guard lock(mutex_);
    if (finder_) {
        finder_->raise();
        apply_limit();
    }
    return finder_.has_value();
}

void adaptive_limiter::schedule_review() noexcept
{
    review_at_ = cohort_ ? std::min(cohort_->complete_at(), later(cohort_->last_news(), patience_))
                         : later(last_review_, patience_);
}

std::uint32_t adaptive_limiter::join_cohort(call_context& call)
{
    const time_point now = call.now();
    const std::lock_guard lock(mutex_);
    if (!finder_)
        return not_sampled;
    if (cohort_ && cohort_->is_open() && !cohort_->join(now, permits_.running()))
        is_sampling_ = false;
    if (!cohort_) {
        cohort_.emplace(now, finder_->cohort_size(), std::min<std::int64_t>(finder_->limit(), 8));
        cohort_number_ += cohort_number_ + 1 == not_sampled ? 2 : 1;
        admitted_ = 1;
        peak_ = permits_.running();
        cohort_->join(now, permits_.running());
    }
    schedule_review();
    if (!cohort_->is_open())
        return not_sampled;
    call.measure_service_time();
    return cohort_number_;
}

void adaptive_limiter::record(std::uint32_t cohort_number, cohort::fate outcome, duration took,
                              time_point now)
{
    const std::lock_guard lock(mutex_);
    if (cohort_ && cohort_number == cohort_number_) {
        // An impatient caller may give up before even an unloaded service would have answered.
        const bool is_impatient = outcome == cohort::fate::lost && took < finder_->unloaded_latency() / 2;
        cohort_->record(is_impatient ? cohort::fate::unknown : outcome, took, now);
        schedule_review();
    }
}

void adaptive_limiter::review(time_point now)
{
    const std::lock_guard lock(mutex_);
    if (!finder_ || now < review_at_.get())
        return;
    const bool is_stale = now >= later(cohort_ ? cohort_->last_news() : last_review_, patience_);
    if (!is_stale) {
        finder_->judge(cohort_->summarise(now, admitted_, peak_));
        patience_ = std::max(least_patience, 2 * (now - cohort_->began()));
    } else if (permits_.running() * 2 < finder_->limit()) {
        finder_->note_idleness(now - (cohort_ ? cohort_->last_news() : last_review_),
                               cohort_ ? std::optional(cohort_->summarise(now, admitted_, peak_))
                                       : std::nullopt);
    } else {
        // The calls may simply be that long.
        finder_->note_no_evidence();
        patience_ = std::min<duration>(2 * patience_, std::chrono::hours(1));
    }
    apply_limit();
    cohort_.reset();
    last_review_ = now;
    is_sampling_ = true;
    schedule_review();
}

} // namespace breakwater::detail
