#pragma once

#include <breakwater/time.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

namespace breakwater::detail {

/// How many recent calls there were, and how many were bad. Takes no lock; threads that race at the edge of a
/// window may misplace a few calls between them.
struct window_tally {
    std::int64_t calls = 0;
    std::int64_t bad = 0;
};

class count_window {
public:
    explicit count_window(std::int64_t size) : marks_(static_cast<std::size_t>(size)) {}

    window_tally record(bool is_bad) noexcept;
    void clear() noexcept;

private:
    std::vector<std::atomic<bool>> marks_;
    std::atomic<std::uint64_t> recorded_ = 0;
    std::atomic<std::int64_t> bad_ = 0;
};

class time_window {
public:
    explicit time_window(duration length) : step_(std::max(length / steps, duration(1))) {}

    /// Until then, a call needs no clock to find its bucket.
    time_point step_end() const noexcept { return step_end_.load(std::memory_order_relaxed); }
    void roll(time_point now) noexcept;

    /// The tally is left empty while no call in the window is bad.
    window_tally record(bool is_bad) noexcept;
    void clear() noexcept;

private:
    static constexpr std::int64_t steps = 10;

    struct bucket {
        std::atomic<std::int64_t> calls = 0;
        std::atomic<std::int64_t> bad = 0;
    };

    bucket& at(std::int64_t step) noexcept { return buckets_[static_cast<std::size_t>(step % steps)]; }

    duration step_;
    std::atomic<time_point> step_end_ = time_point::min();
    std::atomic<std::int64_t> current_ = 0;
    std::atomic<std::int64_t> last_bad_ = -steps;
    std::array<bucket, steps> buckets_;
};

} // namespace breakwater::detail
