#include "share_window.hpp"

#include <algorithm>
#include <ranges>

namespace breakwater::detail {

void share_window::update(const failure_share& rule)
{
    const std::lock_guard lock(mutex_);
    rule_ = rule;
    step_length_ = std::max(rule.max_age.get() / steps, duration(1));
    step_end_ = time_point::min();
}

// From 1, so that a mark of zero is no mark.
std::uint32_t share_window::step_of(time_point moment) const noexcept
{
    return static_cast<std::uint32_t>(moment.time_since_epoch() / step_length_.get()) + 1;
}

void share_window::mark_step(time_point now) noexcept
{
    const duration length = step_length_;
    step_end_ = later(now - (now.time_since_epoch() % length), length);
    const std::uint32_t step = step_of(now);
    if (auto& mark = step_marks_[step % steps]; mark.load(std::memory_order_relaxed) >> 32U != step)
        mark.store((std::uint64_t{step} << 32U) | successes_.load(std::memory_order_relaxed),
                   std::memory_order_relaxed);
}

std::int64_t share_window::recent_successes(time_point now) const noexcept
{
    std::uint32_t most = 0;
    for (const auto& each : step_marks_) {
        const std::uint64_t mark = each.load(std::memory_order_relaxed);
        if (mark != 0 && step_of(now) - static_cast<std::uint32_t>(mark >> 32U) < steps)
            most =
                std::max(most, successes_.load(std::memory_order_relaxed) - static_cast<std::uint32_t>(mark));
    }
    return most;
}

std::int64_t share_window::running_since_before(const ticket& call, time_point now, duration overdue_after)
{
    std::uint32_t current = cohort_.load(std::memory_order_relaxed);
    // At this pace, the cohort whose place is taken is overdue.
    if (now >= later(cohort_opened_, overdue_after / (cohorts - 2))) {
        cohort_closed_[current % cohorts] = cohort_opened_ = now;
        running_[++current % cohorts].store(0, std::memory_order_relaxed);
        cohort_.store(current, std::memory_order_release);
    }
    std::int64_t running = 0;
    for (std::uint32_t cohort = call.cohort; current - cohort < cohorts; --cohort)
        if (cohort == current || now - cohort_closed_[cohort % cohorts] <= overdue_after)
            running += std::max(running_[cohort % cohorts].load(std::memory_order_relaxed), 0);
    return running;
}

bool share_window::record_failure(const ticket& call, time_point now, duration overdue_after)
{
    const std::lock_guard lock(mutex_);
    const std::int64_t size = rule_.window.get();
    const std::uint32_t successes_so_far = successes_.load(std::memory_order_relaxed);
    latest_failures_.push_back({now, successes_so_far});
    while (std::ssize(latest_failures_) > size)
        latest_failures_.pop_front();

    std::int64_t failed = 0;
    for (const failure_entry& each : latest_failures_ | std::views::reverse) {
        const std::int64_t successes_since = successes_so_far - each.successes_before;
        // Failures with no success after them never age, so that a slow, lone caller can trip the rule.
        if (failed + successes_since >= size || (successes_since != 0 && now - each.at > rule_.max_age.get()))
            break;
        ++failed;
    }
    const std::int64_t succeeded = std::min(size - failed, recent_successes(now));

    // In a burst, errors may come back before the successes or after them. So the calls that ran beside this
    // one count too, whether they are still running or have left the window.
    const std::int64_t failed_beside = failures_.fetch_add(1, std::memory_order_relaxed) + 1 - call.failures;
    const std::int64_t succeeded_beside = successes_so_far - call.successes;
    const std::int64_t running = running_since_before(call, now, overdue_after);

    const auto reaches_threshold = [this](std::int64_t bad, std::int64_t others) {
        return static_cast<double>(bad) >= rule_.threshold * static_cast<double>(bad + others);
    };
    return failed >= rule_.minimum_failures.get() && reaches_threshold(failed, succeeded) &&
           reaches_threshold(std::max(failed, failed_beside),
                             std::max(succeeded, succeeded_beside) + running);
}

void share_window::clear()
{
    const std::lock_guard lock(mutex_);
    latest_failures_.clear();
}

} // namespace breakwater::detail
