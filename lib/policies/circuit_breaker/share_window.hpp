#pragma once

#include "support/live_setting.hpp"

#include <breakwater/trip_rule.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>

namespace breakwater::detail {

/// The `failure_share` rule. Only a failure takes a lock.
///
/// Running calls are counted by cohort, so that none needs a clock. A failure starts a new cohort, and that
/// tells how old the calls of the earlier ones are at least.
class share_window {
public:
    /// What the window had seen when a call began.
    struct ticket {
        std::uint32_t cohort;
        std::uint32_t successes;
        std::uint32_t failures;
    };

    void update(const failure_share& rule);

    ticket begin() noexcept
    {
        const std::uint32_t cohort = cohort_.load(std::memory_order_acquire);
        running_[cohort % cohorts].fetch_add(1, std::memory_order_relaxed);
        return {cohort, successes_.load(std::memory_order_relaxed),
                failures_.load(std::memory_order_relaxed)};
    }

    /// Call it once for each ticket, before recording the call's result.
    void end(const ticket& call) noexcept
    {
        if (cohort_.load(std::memory_order_relaxed) - call.cohort < cohorts)
            running_[call.cohort % cohorts].fetch_sub(1, std::memory_order_relaxed);
    }

    /// `now` may be coarse.
    void record_success(time_point now) noexcept
    {
        if (now >= step_end_.get()) [[unlikely]]
            mark_step(now);
        successes_.fetch_add(1, std::memory_order_relaxed);
    }

    /// Whether the rule now says to trip. Running calls that are older than `overdue_after` do not count.
    bool record_failure(const ticket& call, time_point now, duration overdue_after);

    void clear();

private:
    static constexpr std::uint32_t cohorts = 8;
    static constexpr std::uint32_t steps = 10;

    struct failure_entry {
        time_point at;
        std::uint32_t successes_before;
    };

    std::uint32_t step_of(time_point moment) const noexcept;
    void mark_step(time_point now) noexcept;
    std::int64_t recent_successes(time_point now) const noexcept;
    std::int64_t running_since_before(const ticket& call, time_point now, duration overdue_after);

    // The counters wrap, and only their differences are used.
    std::atomic<std::uint32_t> cohort_ = 0;
    std::atomic<std::uint32_t> successes_ = 0;
    std::atomic<std::uint32_t> failures_ = 0;
    std::array<std::atomic<std::int32_t>, cohorts> running_{};
    live<time_point> step_end_ = time_point::min();
    live<duration> step_length_;
    std::array<std::atomic<std::uint64_t>, steps>
        step_marks_{}; // a step of time, and `successes_` at its start

    std::mutex mutex_;
    failure_share rule_;
    std::deque<failure_entry> latest_failures_;
    std::array<time_point, cohorts> cohort_closed_{};
    time_point cohort_opened_ = time_point::min();
};

} // namespace breakwater::detail
