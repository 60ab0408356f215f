#pragma once

#include "support/live_setting.hpp"

#include <breakwater/time.hpp>

#include <boost/container/deque.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <limits>

namespace breakwater::detail {

/// How many recent calls there were, and how many were bad. Threads that race at the edge of a window may
/// misplace a few calls between them.
struct window_tally {
    std::int64_t calls = 0;
    std::int64_t bad = 0;
};

/// Keeps only the positions of the bad calls, so its memory and its lock are for those alone.
class count_window {
public:
    /// Clears it, unless it has that size already.
    void resize(std::int64_t size) noexcept;

    window_tally record(bool is_bad);
    void clear() noexcept;

private:
    static constexpr std::int64_t none = std::numeric_limits<std::int64_t>::max();

    live<std::int64_t> size_;
    std::atomic<std::int64_t> recorded_ = 0;
    live<std::int64_t> bad_;
    live<std::int64_t> oldest_bad_ = none;
    spin_lock lock_;
    boost::container::deque<std::int64_t> bad_positions_;
};

class time_window {
public:
    /// Clears it, unless it has that length already.
    void resize(duration length) noexcept;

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

    live<duration> step_;
    std::atomic<time_point> step_end_ = time_point::min();
    std::atomic<std::int64_t> current_ = 0;
    std::atomic<std::int64_t> last_bad_ = -steps;
    std::array<bucket, steps> buckets_;
};

} // namespace breakwater::detail
