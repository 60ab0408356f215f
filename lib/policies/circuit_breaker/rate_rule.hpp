#pragma once

#include "breaker_settings.hpp"
#include "rate_window.hpp"
#include "support/live_setting.hpp"

#include <breakwater/context_handle.hpp>

#include <atomic>
#include <memory>

namespace breakwater::detail {

/// A rule on the share of bad calls in a window, or no rule. `update` and `clear` need the circuit's lock.
class rate_rule {
public:
    /// Whether the rule now says to trip.
    bool record(bool is_bad, const context_handle& clock)
    {
        window_tally tally;
        if (count_window* by_count = by_count_.load(std::memory_order_acquire)) {
            tally = by_count->record(is_bad);
        } else if (time_window* by_time = by_time_.load(std::memory_order_acquire)) {
            if (clock.has_reached(by_time->step_end()))
                by_time->roll(clock.now());
            tally = by_time->record(is_bad);
        }
        return tally.bad > 0 && tally.calls >= minimum_calls_ &&
               static_cast<double>(tally.bad) / static_cast<double>(tally.calls) >= threshold_;
    }

    void update(const std::optional<rate_settings>& next)
    {
        count_window* by_count = nullptr;
        time_window* by_time = nullptr;
        if (next) {
            threshold_ = next->threshold;
            minimum_calls_ = next->minimum_calls;
            if (next->window_calls != 0)
                by_count = resized(count_window_, next->window_calls);
            else
                by_time = resized(time_window_, next->window_length);
        }
        const bool is_same = by_count == by_count_ && by_time == by_time_;
        by_count_ = by_count;
        by_time_ = by_time;
        if (!is_same)
            clear();
    }

    void clear() noexcept
    {
        if (count_window* by_count = by_count_)
            by_count->clear();
        if (time_window* by_time = by_time_)
            by_time->clear();
    }

private:
    template <class Window, class Size>
    static Window* resized(std::unique_ptr<Window>& window, Size size)
    {
        if (!window)
            window = std::make_unique<Window>();
        window->resize(size);
        return window.get();
    }

    std::atomic<count_window*> by_count_ = nullptr;
    std::atomic<time_window*> by_time_ = nullptr;
    live<double> threshold_;
    live<std::int64_t> minimum_calls_;
    // Each is kept once it has been made: with no lock, a call may still be in one that is no longer used.
    std::unique_ptr<count_window> count_window_;
    std::unique_ptr<time_window> time_window_;
};

} // namespace breakwater::detail
