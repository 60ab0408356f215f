#include "circuit.hpp"

namespace breakwater::detail {

void circuit::update(const breaker_settings& next)
{
    const std::lock_guard lock(changing_);
    failures_to_open_ = next.consecutive_failures;
    successes_to_close_ = next.trial_calls;
    failure_rate_.update(next.failure_rate);
    slow_call_rate_.update(next.slow_call_rate);
    has_rate_rules_ = next.failure_rate || next.slow_call_rate;
    open_periods_ = next.open_periods;
    ramp_up_ = next.ramp_up;
    // With fewer trials asked for, those that have succeeded may be enough, and no more would be granted.
    const std::uint64_t word = word_.load();
    if (phase(word).state() == circuit_state::half_open && tally_in(word) >= next.trial_calls)
        enter(phase(word).next(circuit_state::closed), change_reason::trials_succeeded, home_.now());
}

[[gnu::noinline]] circuit::phase circuit::end_open_period(phase seen)
{
    change(seen, circuit_state::half_open, change_reason::open_period_over, home_.now());
    return current();
}

[[gnu::noinline]] bool circuit::count(phase admitted, sample result)
{
    if (current() != admitted) {
        stale_results_.fetch_add(1, std::memory_order_relaxed);
        return false;
    }
    if (admitted.state() == circuit_state::half_open)
        judge_trial(admitted, !result.has_failed && !result.was_slow);
    else if (!admitted.is_forced())
        judge_call(admitted, result);
    return true;
}

void circuit::judge_trial(phase admitted, bool has_succeeded)
{
    if (!has_succeeded) {
        change(admitted, circuit_state::open, change_reason::trial_failed, home_.now());
        return;
    }
    // Under the lock, so that either this or `update` sees that enough have succeeded.
    const std::lock_guard lock(changing_);
    if (tally_reaches(admitted, true, successes_to_close_))
        enter(admitted.next(circuit_state::closed), change_reason::trials_succeeded, home_.now());
}

void circuit::judge_call(phase admitted, sample result)
{
    const std::int64_t in_a_row = failures_to_open_;
    if (tally_reaches(admitted, result.has_failed && in_a_row != 0, in_a_row))
        change(admitted, circuit_state::open, change_reason::consecutive_failures, home_.now());
    else if (failure_rate_.record(result.has_failed, home_))
        change(admitted, circuit_state::open, change_reason::failure_rate, home_.now());
    else if (slow_call_rate_.record(result.was_slow, home_))
        change(admitted, circuit_state::open, change_reason::slow_call_rate, home_.now());
}

// Adds one to the tally, or else clears it.
bool circuit::tally_reaches(phase admitted, bool adds, std::int64_t decisive) noexcept
{
    std::uint64_t word = word_.load(std::memory_order_relaxed);
    while (phase(word) == admitted) {
        if (adds && tally_in(word) + 1 >= decisive)
            return true;
        const std::uint64_t next = adds ? word + one_tally : admitted.bits_;
        if (next == word || word_.compare_exchange_weak(word, next))
            break;
    }
    return false;
}

[[gnu::noinline]] bool circuit::draw_for_ramp()
{
    constexpr double first_share = 0.1;
    const time_point now = home_.now();
    const time_point from = ramp_from_;
    const time_point until = ramp_until_;
    if (now < until)
        return home_.random() <
               first_share + ((1 - first_share) * std::chrono::duration<double>(now - from) / (until - from));
    const std::lock_guard lock(changing_);
    if (ramp_until_.get() == until)
        ramp_until_ = not_ramping;
    return true;
}

void circuit::set(circuit_state to, bool is_forced)
{
    const std::lock_guard lock(changing_);
    enter(current().next(to, is_forced), is_forced ? change_reason::forced : change_reason::reset,
          home_.now());
}

void circuit::follow_fleet(circuit_state to, duration open_for)
{
    const std::lock_guard lock(changing_);
    const phase seen = current();
    if (seen.is_forced() || (to == circuit_state::closed && seen.state() == to))
        return;
    if (seen.state() == to && open_for != forever)
        open_until_ = later(home_.now(), open_for);
    else
        enter(seen.next(to), open_for == forever ? change_reason::forced_in_fleet : change_reason::fleet,
              home_.now(), open_for);
}

void circuit::leave_fleet()
{
    const std::lock_guard lock(changing_);
    if (last_reason_ == change_reason::forced_in_fleet && open_until_.get() == never)
        open_until_ = later(home_.now(), open_periods_.initial.get());
}

std::optional<change_reason> circuit::last_reason()
{
    const std::lock_guard lock(changing_);
    return last_reason_;
}

void circuit::change(phase from, circuit_state to, change_reason reason, time_point at)
{
    const std::lock_guard lock(changing_);
    if (current() == from)
        enter(from.next(to), reason, at);
}

void circuit::enter(phase next, change_reason reason, time_point at, std::optional<duration> open_for)
{
    const circuit_state from = current().state();
    if (next.state() == circuit_state::open) {
        const double chance = open_periods_.jitter > 0 ? home_.random() : 1;
        open_until_ = next.is_forced()
                          ? never
                          : later(at, open_for.value_or(delay_after(open_periods_, ++times_opened_, chance)));
    } else if (next.state() == circuit_state::closed) {
        times_opened_ = 0;
        failure_rate_.clear();
        slow_call_rate_.clear();
        const bool ramps =
            reason != change_reason::forced && reason != change_reason::reset && ramp_up_ != duration::zero();
        ramp_from_ = at;
        ramp_until_ = ramps ? later(at, ramp_up_) : not_ramping;
    }
    last_reason_ = reason;
    word_.store(next.bits_, std::memory_order_release);
    on_change_({from, next.state(), at, reason});
}

} // namespace breakwater::detail
