#include "rate_window.hpp"

#include <algorithm>

namespace breakwater::detail {

window_tally count_window::record(bool is_bad) noexcept
{
    const std::uint64_t size = marks_.size();
    // One more good call leaves a window of good calls as it was, so a healthy service's callers only read.
    if (!is_bad && bad_.load(std::memory_order_relaxed) == 0 &&
        recorded_.load(std::memory_order_relaxed) >= size)
        return {static_cast<std::int64_t>(size), 0};
    const std::uint64_t position = recorded_++;
    const int change = (is_bad ? 1 : 0) - (marks_[position % size].exchange(is_bad) ? 1 : 0);
    return {static_cast<std::int64_t>(std::min(position + 1, size)), bad_ += change};
}

void count_window::clear() noexcept
{
    for (auto& mark : marks_)
        bad_ -= mark.exchange(false) ? 1 : 0;
    recorded_ = 0;
}

void time_window::roll(time_point now) noexcept
{
    const std::int64_t step = now.time_since_epoch() / step_;
    std::int64_t was = current_.load();
    if (step < was || !current_.compare_exchange_strong(was, step))
        return;
    for (std::int64_t passed = std::max(was, step - steps) + 1; passed <= step; ++passed)
        at(passed).calls = at(passed).bad = 0;
    step_end_ = later(time_point(step * step_), step_);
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
