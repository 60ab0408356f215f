#pragma once

#include "limit_finder.hpp"
#include "permit_pool.hpp"
#include "support/live_setting.hpp"

#include <breakwater/call_context.hpp>

#include <mutex>
#include <optional>

namespace breakwater::detail {

/// Samples a bulkhead's calls for a `limit_finder`, and resizes the permits as that says. Calls that are not
/// sampled take no lock.
class adaptive_limiter {
public:
    /// The number of the cohort that a call is in, or this.
    static constexpr std::uint32_t not_sampled = 0;

    explicit adaptive_limiter(permit_pool& permits) noexcept : permits_(permits) {}

    bool is_on() const noexcept { return is_on_; }

    /// With no rules, the limit is `fixed`.
    void update(const std::optional<limit_finder::rules>& rules, std::int64_t fixed);

    /// Call it for each call that arrives, before it asks for a permit.
    void review_if_due(call_context& call)
    {
        if (call.coarse_now() >= review_at_.get()) [[unlikely]]
            review(call.now());
    }

    /// A call has found no permit. True if there are more now.
    bool try_raise();

    std::uint32_t note_admission(call_context& call)
    {
        // Threads may lose each other's counts, which does an estimate no harm.
        admitted_ = admitted_ + 1;
        if (const std::int64_t running = permits_.running(); running > peak_)
            peak_ = running;
        return is_sampling_ ? join_cohort(call) : not_sampled;
    }

    void record(std::uint32_t cohort_number, cohort::fate outcome, duration took, time_point now);

private:
    void review(time_point now);
    std::uint32_t join_cohort(call_context& call);
    void apply_limit();
    void schedule_review() noexcept;

    permit_pool& permits_;
    live<bool> is_on_;
    live<bool> is_sampling_;
    live<bool> can_raise_;
    live<time_point> review_at_ = never;
    live<std::int64_t> admitted_;
    live<std::int64_t> peak_;

    std::mutex mutex_;
    std::optional<limit_finder> finder_;
    std::optional<cohort> cohort_; // none until the first call of the next one is admitted
    std::uint32_t cohort_number_ = not_sampled;
    time_point last_review_;
    duration patience_{};
};

} // namespace breakwater::detail
