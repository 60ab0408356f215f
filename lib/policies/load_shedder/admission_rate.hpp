#pragma once

#include "backlog_detector.hpp"

#include <breakwater/priority.hpp>

#include <array>

namespace breakwater::detail {

/// Chooses the calls to admit during one spell of overload.
///
/// It is a leaky bucket that leaks only between turns of the loop, so that one turn can admit only a few
/// milliseconds of work. Its rate rises while turns are shorter than that, and falls while they are longer.
class admission_rate {
public:
    /// `calls_a_second` is the first guess at what the loop can do.
    admission_rate(double calls_a_second, time_point now) noexcept;

    bool admits(priority rank, time_point now) noexcept;

    /// Accounts for the time up to the end of `turn`. The loop was idle before it began. False if the
    /// overload is over, or if refusing calls has not helped.
    bool note_turn(const loop_turn& turn) noexcept;

private:
    using seconds = std::chrono::duration<double>;

    struct tally {
        seconds busy{};
        double offered = 0;
        double admitted = 0;
    };

    seconds other_work() const noexcept;
    void adapt_rate(seconds turn_length, seconds weight) noexcept;
    bool review(seconds elapsed) noexcept;

    double first_rate_;
    double rate_;
    seconds least_work_per_turn_;
    seconds work_per_turn_;
    double level_ = 0;
    std::array<time_point, priority_count> closed_until_{};

    time_point accounted_until_;
    seconds shortest_turn_ = seconds::max();
    std::int64_t turns_ = 0;

    time_point reviewed_at_;
    tally recent_;
    tally earlier_; // it fades
};

} // namespace breakwater::detail
