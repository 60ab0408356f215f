#pragma once

#include <breakwater/time.hpp>

#include <atomic>
#include <cstdint>
#include <ctime>

namespace breakwater::detail {

/// The steady clock, unless a test has set the time.
class context_clock {
public:
    time_point now() const noexcept
    {
        const time_point set = virtual_now_.load(std::memory_order_relaxed);
        return set == unset ? clock_type::now() : set;
    }

    /// The time as of the last timer tick, at most 10 ms ago, at a fraction of the cost.
    time_point coarse_now() const noexcept
    {
#ifdef CLOCK_MONOTONIC_COARSE
        if (std::timespec coarse{}; !is_virtual() && ::clock_gettime(CLOCK_MONOTONIC_COARSE, &coarse) == 0)
            return time_point(std::chrono::seconds(coarse.tv_sec) + std::chrono::nanoseconds(coarse.tv_nsec));
#endif
        return now();
    }

    /// `now() >= moment`, at a fraction of the cost while `moment` is far off.
    bool has_reached(time_point moment) const noexcept
    {
        constexpr std::chrono::milliseconds margin(50);
        return later(coarse_now(), margin) >= moment && now() >= moment;
    }

    bool is_virtual() const noexcept { return virtual_now_.load(std::memory_order_relaxed) != unset; }
    void set(time_point moment) noexcept { virtual_now_.store(moment, std::memory_order_relaxed); }

    /// Work on other threads that virtual time waits for. Only a test's one thread uses it.
    struct outside_work {
        std::int64_t count = 0;
        time_point last_progress; ///< In real time.
    } awaited;

private:
    static constexpr time_point unset = time_point::min();
    std::atomic<time_point> virtual_now_ = unset;
};

} // namespace breakwater::detail
