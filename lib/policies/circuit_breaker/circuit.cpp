#include "circuit.hpp"

namespace breakwater::detail {

void circuit::update(const breaker_settings& next)
{
    const std::lock_guard lock(changing_);
    failures_to_open_ = next.consecutive_failures;
    successes_to_close_ = next.successes_to_close();
    failures_to_reopen_ = next.failures_to_reopen();
    trial_lease_ = next.trial_lease;
    failure_rate_.update(next.failure_rate);
    slow_call_rate_.update(next.slow_call_rate);
    if (next.share) {
        if (!share_window_)
            share_window_ = std::make_unique<share_window>();
        share_window_->update(*next.share);
        shares_.store(share_window_.get(), std::memory_order_release);
    }
    has_share_rule_ = next.share.has_value();
    has_window_rules_ = next.failure_rate || next.slow_call_rate || next.share;
    open_periods_ = next.open_periods;
    ramp_up_ = next.ramp_up;
    // With fewer trials asked for, those that have ended may be enough, and no more would be granted.
    const std::uint64_t word = word_.load();
    if (phase(word).state() != circuit_state::half_open)
        return;
    if (tally_in(word) >= successes_to_close_)
        enter(phase(word).next(circuit_state::closed), change_reason::trials_succeeded, home_.now());
    else if (failed_trials_ >= failures_to_reopen_)
        enter(phase(word).next(circuit_state::open), change_reason::trial_failed, home_.now());
}

[[gnu::noinline]] circuit::phase circuit::end_phase(phase seen)
{
    const std::lock_guard lock(changing_);
    const time_point now = home_.now();
    if (current() == seen && now >= phase_end_.get()) {
        const bool was_open = seen.state() == circuit_state::open;
        enter(seen.next(was_open ? circuit_state::half_open : circuit_state::closed),
              was_open ? change_reason::open_period_over : change_reason::trials_succeeded, now);
    }
    return current();
}

[[gnu::noinline]] bool circuit::count(phase admitted, const fault* failure, std::optional<bool> was_slow)
{
    if ((admitted.state() == circuit_state::half_open && current() == admitted ? look() : current()) !=
        admitted) {
        stale_results_.fetch_add(1, std::memory_order_relaxed);
        if (!failure && admitted.state() == circuit_state::half_open)
            note_outvoted_success(admitted);
        return false;
    }
    if (failure)
        last_failure_ = home_.now();
    if (admitted.state() == circuit_state::half_open) {
        if (was_slow)
            judge_trial(admitted, !failure && !*was_slow, failure);
    } else if (!admitted.is_forced()) {
        if (const auto tripped = judge_call(admitted, failure, was_slow))
            change(admitted, circuit_state::open, *tripped, home_.now(), failure);
    }
    return true;
}

void circuit::note_outvoted_success(phase admitted)
{
    const std::lock_guard lock(changing_);
    const bool was_outvoted =
        last_reason_ == change_reason::trial_failed || last_reason_ == change_reason::trial_lease_expired;
    if (was_outvoted && current() == admitted.next(circuit_state::open))
        restart_growth(home_.now());
}

// A service that answers some of its trials may have lost the vote by bad luck, so it is soon asked again.
void circuit::restart_growth(time_point now)
{
    if (!has_share_rule_)
        return;
    times_opened_ = 1;
    shorten_open_period(later(now, open_periods_.initial.get()));
}

void circuit::shorten_open_period(time_point end)
{
    open_until_ = std::min(open_until_.get(), end);
    phase_end_ = open_until_.get();
}

void circuit::try_again_by(time_point moment)
{
    const std::lock_guard lock(changing_);
    if (current().state() == circuit_state::open && !current().is_forced())
        shorten_open_period(moment);
}

void circuit::record_slow_call(phase admitted)
{
    if (current() != admitted || admitted.is_forced())
        return;
    if (admitted.state() == circuit_state::half_open)
        judge_trial(admitted, false, nullptr);
    else if (slow_call_rate_.record(true, home_))
        change(admitted, circuit_state::open, change_reason::slow_call_rate, home_.now());
}

// Under the lock, so that either this or `update` sees that enough trials have ended.
void circuit::judge_trial(phase admitted, bool has_succeeded, const fault* failure)
{
    const std::lock_guard lock(changing_);
    const time_point now = home_.now();
    if (current() != admitted)
        return;
    if (has_succeeded && tally_reaches(admitted, true, successes_to_close_))
        enter(admitted.next(circuit_state::closed), change_reason::trials_succeeded, now);
    else if (!has_succeeded && ++failed_trials_ >= failures_to_reopen_) {
        const bool had_success = tally_in(word_.load()) != 0;
        enter(admitted.next(circuit_state::open), change_reason::trial_failed, now, failure);
        if (had_success)
            restart_growth(now);
    } else // just after the lease of any trial that is running now
        phase_end_ =
            tally_in(word_.load()) > failed_trials_ ? later(later(now, trial_lease_), duration(1)) : never;
}

std::optional<change_reason> circuit::judge_call(phase admitted, const fault* failure,
                                                 std::optional<bool> was_slow)
{
    const std::int64_t in_a_row = failures_to_open_;
    if (tally_reaches(admitted, failure && in_a_row != 0, in_a_row))
        return change_reason::consecutive_failures;
    if (share_window* const window = has_share_rule_ ? shares() : nullptr) {
        if (!failure)
            window->record_success(home_.coarse_now());
        else if (failure->in_window && !failure->is_repeated &&
                 window->record_failure(*failure->in_window, home_.now(), failure->overdue_after))
            return change_reason::failure_share;
    }
    if (failure_rate_.record(failure != nullptr, home_))
        return change_reason::failure_rate;
    if (was_slow && slow_call_rate_.record(*was_slow, home_))
        return change_reason::slow_call_rate;
    return std::nullopt;
}

bool circuit::has_history() const noexcept
{
    constexpr duration memory = std::chrono::minutes(10);
    return (has_window_rules_ || word_.load(std::memory_order_relaxed) != current().bits_ ||
            current().state() != circuit_state::closed) &&
           !home_.has_reached(later(last_failure_, memory));
}

call_error circuit::cause() const
{
    const std::lock_guard lock(changing_);
    return cause_;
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
        phase_end_ = (open_until_ = later(home_.now(), open_for)).get();
    else
        enter(seen.next(to), open_for == forever ? change_reason::forced_in_fleet : change_reason::fleet,
              home_.now(), nullptr, open_for);
}

void circuit::leave_fleet()
{
    const std::lock_guard lock(changing_);
    if (last_reason_ == change_reason::forced_in_fleet && open_until_.get() == never)
        phase_end_ = (open_until_ = later(home_.now(), open_periods_.initial.get())).get();
}

std::optional<change_reason> circuit::last_reason()
{
    const std::lock_guard lock(changing_);
    return last_reason_;
}

void circuit::change(phase from, circuit_state to, change_reason reason, time_point at, const fault* failure)
{
    const std::lock_guard lock(changing_);
    if (current() == from)
        enter(from.next(to), reason, at, failure);
}

void circuit::enter(phase next, change_reason reason, time_point at, const fault* failure,
                    std::optional<duration> open_for)
{
    const circuit_state from = current().state();
    if (next.state() == circuit_state::open) {
        const double chance = open_periods_.jitter > 0 ? home_.random() : 1;
        duration period = open_for.value_or(delay_after(open_periods_, ++times_opened_, chance));
        if (failure && failure->retry_after > duration::zero())
            period = std::min(period, *failure->retry_after);
        open_until_ = next.is_forced() ? never : later(at, period);
        cause_ = failure ? failure->error : call_error();
        if (reason == change_reason::trial_lease_expired)
            cause_.code = errc::timed_out;
    } else if (next.state() == circuit_state::closed) {
        times_opened_ = 0;
        cause_ = {};
        if (share_window_)
            share_window_->clear();
        failure_rate_.clear();
        slow_call_rate_.clear();
        const bool ramps =
            reason != change_reason::forced && reason != change_reason::reset && ramp_up_ != duration::zero();
        ramp_from_ = at;
        ramp_until_ = ramps ? later(at, ramp_up_) : not_ramping;
    }
    phase_end_ = next.state() == circuit_state::open ? open_until_.get() : never;
    failed_trials_ = 0;
    last_reason_ = reason;
    word_.store(next.bits_, std::memory_order_release);
    on_change_({from, next.state(), at, reason, next.state() == circuit_state::open ? cause_ : call_error()});
}

} // namespace breakwater::detail
