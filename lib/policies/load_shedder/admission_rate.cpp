#include "admission_rate.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace breakwater::detail {
namespace {

using namespace std::chrono_literals;

// Each priority may fill the bucket eight times as far as the one below it.
constexpr std::array<double, priority_count> depth_of_priority{0.125, 1, 8, 64};

// When a priority is refused, the lower ones are refused outright for this long.
constexpr duration lower_priorities_wait = 100ms;

// Turns are kept short, unless that leaves the loop idle, as bursts and uneven requests do.
constexpr duration shortest_work_per_turn = 3ms;
constexpr duration longest_work_per_turn = 25ms;
constexpr double least_calls_per_turn = 3;

constexpr std::int64_t turns_to_clear_backlog = 4;
constexpr double adaptation_a_second = 2;
constexpr double furthest_from_first_rate = 64;

constexpr duration review_period = 250ms;
constexpr double least_calls_per_review = 50;

// The overload is over once all that is offered would keep the loop busy for less than this share of the
// time.
constexpr double spare_capacity_below = 0.9;

} // namespace

admission_rate::admission_rate(double calls_a_second, time_point now) noexcept
    : first_rate_(calls_a_second),
      rate_(calls_a_second),
      least_work_per_turn_(
          std::max<seconds>(shortest_work_per_turn, seconds(least_calls_per_turn / calls_a_second))),
      work_per_turn_(least_work_per_turn_),
      accounted_until_(now),
      reviewed_at_(now),
      earlier_{.busy = 1s, .admitted = calls_a_second}
{
    closed_until_.fill(time_point::min());
}

bool admission_rate::admits(priority rank, time_point now) noexcept
{
    const auto index = static_cast<std::size_t>(rank);
    const double depth = rate_ * (work_per_turn_ + other_work()).count() * depth_of_priority[index];
    ++recent_.offered;
    if (now < closed_until_[index])
        return false;
    if (level_ >= depth) {
        std::fill_n(closed_until_.begin(), index, now + lower_priorities_wait);
        return false;
    }
    ++level_;
    ++recent_.admitted;
    return true;
}

bool admission_rate::note_turn(const loop_turn& turn) noexcept
{
    const seconds elapsed = std::max(turn.ended() - accounted_until_, duration::zero());
    const seconds busy = std::min<seconds>(turn.length, elapsed);
    accounted_until_ = std::max(accounted_until_, turn.ended());
    level_ = std::max(0.0, level_ - (rate_ * elapsed.count()));
    recent_.busy += busy;
    if (++turns_ > 1)
        shortest_turn_ = std::min(shortest_turn_, busy);
    if (turns_ > turns_to_clear_backlog) {
        adapt_rate(seconds::zero(), elapsed - busy);
        adapt_rate(busy, busy);
    }
    const seconds unreviewed = accounted_until_ - reviewed_at_;
    return unreviewed < std::max<seconds>(review_period, seconds(least_calls_per_review / first_rate_)) ||
           review(unreviewed);
}

// If no turn is short although few calls are admitted, the loop has work that is not ours to refuse.
admission_rate::seconds admission_rate::other_work() const noexcept
{
    return turns_ > turns_to_clear_backlog && shortest_turn_ > 2 * least_work_per_turn_ ? shortest_turn_
                                                                                        : seconds::zero();
}

// One long turn counts for little, since it may only be working off an old backlog.
void admission_rate::adapt_rate(seconds turn_length, seconds weight) noexcept
{
    const seconds target = 1.25 * work_per_turn_ + 2 * other_work();
    const double error = std::max(1 - (turn_length / target), -4.0);
    rate_ *= std::exp(adaptation_a_second * error * std::min(weight, 4 * target).count());
    rate_ = std::min(rate_, first_rate_ * furthest_from_first_rate);
}

bool admission_rate::review(seconds elapsed) noexcept
{
    const tally ended = std::exchange(recent_, {});
    reviewed_at_ = accounted_until_;
    if (const double use = ended.busy / elapsed; use < 0.9 && ended.admitted < ended.offered)
        work_per_turn_ =
            std::max(work_per_turn_, std::min<seconds>(1.5 * work_per_turn_, longest_work_per_turn));
    else if (use > 0.97)
        work_per_turn_ = std::max(work_per_turn_ / 1.25, least_work_per_turn_);

    // A call may do its work long after it is admitted, so its cost is taken over several periods.
    constexpr double kept = 0.85;
    earlier_ = {.busy = kept * earlier_.busy + ended.busy,
                .admitted = (kept * earlier_.admitted) + ended.admitted};
    const double demand = earlier_.busy / earlier_.admitted * ended.offered / elapsed;
    // Beside other work a call's cost is unknown. Starting afresh would refuse calls just to find that out
    // again.
    const bool is_over = demand < spare_capacity_below && other_work() == seconds::zero();
    return !is_over && rate_ > first_rate_ / furthest_from_first_rate;
}

} // namespace breakwater::detail
