#pragma once

#include <breakwater/time.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>

namespace breakwater::detail {

/// One turn of an event loop.
struct loop_turn {
    time_point began;
    duration length{};

    /// A request takes several turns, and a crowd of requests may do all its work in one of them. So it takes
    /// this many quiet turns in a row to show that the loop is quiet.
    static constexpr int quiet_run = 16;

    time_point ended() const noexcept { return began + length; }
};

/// Tells overload from a burst or a slow handler. As in CoDel, only a delay that stands is overload.
class backlog_detector {
public:
    /// Whether the loop has had a long turn lately. Only then do turns and calls need watching.
    bool is_suspicious() const noexcept { return suspect_.has_value(); }

    void note_turn(const loop_turn& turn) noexcept
    {
        const bool is_long = turn.length >= longest_healthy_turn;
        if (!suspect_ && is_long)
            suspect_ = streak{.counted_from = turn.ended()};
        if (!suspect_)
            return;
        streak& seen = *suspect_;
        seen.short_turns_in_a_row = is_long ? 0 : seen.short_turns_in_a_row + 1;
        if (is_long) {
            ++seen.long_turns;
            // A stall is one very long turn, and must not be enough.
            seen.stood_for += std::min(turn.length, standing_time / 3);
        }
        if (seen.short_turns_in_a_row == loop_turn::quiet_run || seen.stood_for >= 2 * standing_time)
            suspect_.reset();
    }

    /// Notes a call in a turn that began at `turn_began`. Once the backlog has stood for long enough, gives
    /// the rate at which the loop has taken calls meanwhile.
    std::optional<double> note_call(time_point turn_began, time_point now) noexcept
    {
        if (!suspect_)
            return std::nullopt;
        streak& seen = *suspect_;
        const bool has_stood = seen.stood_for >= standing_time || now - turn_began >= standing_time;
        if (++seen.calls < least_calls_a_turn * seen.long_turns || !has_stood || now <= seen.counted_from)
            return std::nullopt;
        const double rate =
            static_cast<double>(seen.calls) / std::chrono::duration<double>(now - seen.counted_from).count();
        suspect_.reset();
        return rate;
    }

private:
    static constexpr duration longest_healthy_turn = std::chrono::milliseconds(25);
    static constexpr duration standing_time = std::chrono::milliseconds(500);

    // Long turns with fewer calls come from slow handlers, and refusing calls would not shorten them.
    static constexpr std::int64_t least_calls_a_turn = 8;

    struct streak {
        time_point counted_from;
        duration stood_for{};
        std::int64_t calls = 0;
        std::int64_t long_turns = 0;
        int short_turns_in_a_row = 0;
    };

    std::optional<streak> suspect_;
};

} // namespace breakwater::detail
