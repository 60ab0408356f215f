#include "rate_window.hpp"

#include <algorithm>

namespace breakwater::detail {

void count_window::resize(std::int64_t size) noexcept
{
    if (size_.get() != size)
        clear();
    size_ = size;
}

window_tally count_window::record(bool is_bad)
{
    const std::int64_t size = size_;
    // One more good call leaves a window of good calls as it was, so a healthy service's callers only read.
    if (!is_bad && bad_.get() == 0 && recorded_.load(std::memory_order_relaxed) >= size)
        return {size, 0};
    const std::int64_t position = recorded_++;
    if (is_bad || oldest_bad_.get() <= position - size) {
        const std::lock_guard lock(lock_);
        while (!bad_positions_.empty() && bad_positions_.front() <= position - size)
            bad_positions_.pop_front();
        if (is_bad)
            bad_positions_.push_back(
                std::min(position, recorded_.load())); // it may have been cleared meanwhile
        bad_ = std::ssize(bad_positions_);
        oldest_bad_ = bad_positions_.empty() ? none : bad_positions_.front();
    }
    return {std::min(position + 1, size), bad_};
}

void count_window::clear() noexcept
{
    const std::lock_guard lock(lock_);
    bad_positions_.clear();
    bad_ = 0;
    oldest_bad_ = none;
    recorded_ = 0;
}

void time_window::resize(duration length) noexcept
{
    const duration step = std::max(length / steps, duration(1));
    if (step_.get() == step)
        return;
    step_ = step;
    current_ = 0;
    last_bad_ = -steps;
    step_end_ = time_point::min();
    clear();
}

void time_window::roll(time_point now) noexcept
{
    const duration length = step_;
    const std::int64_t step = now.time_since_epoch() / length;
    std::int64_t was = current_.load();
    if (step < was || !current_.compare_exchange_strong(was, step))
        return;
    for (std::int64_t passed = std::max(was, step - steps) + 1; passed <= step; ++passed)
        at(passed).calls = at(passed).bad = 0;
    step_end_ = later(time_point(step * length), length);
}

window_tally time_window::record(bool is_bad) noexcept
{
    const std::int64_t step = current_.load(std::memory_order_relaxed);
    ++at(step).calls;
    if (is_bad) {
        ++at(step).bad;
        last_bad_ = step;
    }
    window_tally tally;
    if (last_bad_.load(std::memory_order_relaxed) > step - steps)
        for (const bucket& each : buckets_)
            tally = {tally.calls + each.calls, tally.bad + each.bad};
    return tally;
}

void time_window::clear() noexcept
{
    for (bucket& each : buckets_)
        each.calls = each.bad = 0;
}

} // namespace breakwater::detail
