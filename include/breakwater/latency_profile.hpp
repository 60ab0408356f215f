#pragma once

#include <breakwater/call_context.hpp>

#include <array>
#include <atomic>
#include <cstdint>

namespace breakwater {

/// How long a service's latest 64 good attempts took. Any thread may use it, and it takes no lock.
class latency_profile {
public:
    /// Call it on the way in. It has `call` measure its service time, unless enough calls have been measured
    /// in the last few milliseconds. So a busy caller seldom reads the clock.
    void sample(call_context& call) noexcept
    {
        const time_point tick = call.coarse_now();
        const bool is_new_tick = tick != tick_.load(std::memory_order_relaxed);
        const std::uint32_t taken = is_new_tick ? 0 : taken_in_tick_.load(std::memory_order_relaxed);
        if (taken == capacity) [[likely]]
            return;
        // Threads may lose each other's counts, which does a sample no harm.
        tick_.store(tick, std::memory_order_relaxed);
        taken_in_tick_.store(taken + 1, std::memory_order_relaxed);
        call.measure_service_time();
    }

    void record(duration took, time_point now) noexcept;

    /// How many samples it has.
    std::uint32_t size() const noexcept;

    /// Each of these is zero while there is no sample.
    duration quantile(double share) const noexcept;
    duration mean() const noexcept;

    /// Whether there are enough samples to say what is usual.
    bool is_known() const noexcept { return size() >= 10; }

    /// An attempt that runs for longer than this is overdue. It is 1.5 times the 90th percentile, or 1 s
    /// while that is not known; but never less than an attempt that has succeeded in the last 10 s.
    duration overdue_after(time_point now) const noexcept;

private:
    static constexpr std::uint32_t capacity = 64;

    std::atomic<time_point> tick_ = time_point::min();
    std::atomic<std::uint32_t> taken_in_tick_ = 0;
    std::atomic<std::uint64_t> recorded_ = 0;
    std::array<std::atomic<std::uint32_t>, capacity> microseconds_{};
    std::array<std::atomic<std::uint64_t>, 5> slowest_{}; // a step of time, and the slowest attempt in it
};

} // namespace breakwater
