#pragma once

#include "breaker_settings.hpp"
#include "rate_rule.hpp"
#include "share_window.hpp"
#include "support/live_setting.hpp"

#include <breakwater/circuit_state.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>

namespace breakwater::detail {

/// A breaker's state machine. It knows nothing of Asio, and takes a lock only to change state, count
/// a trial, or count a failure under a `failure_share` rule.
class circuit final : public cause_source {
public:
    /// One stay in one state. A result counts only in the phase that admitted its call.
    class phase {
    public:
        constexpr phase() = default;

        constexpr circuit_state state() const noexcept
        {
            return static_cast<circuit_state>(bits_ % forced_bit);
        }
        constexpr bool is_forced() const noexcept { return (bits_ & forced_bit) != 0; }
        bool operator==(const phase&) const = default;

    private:
        friend circuit;

        constexpr explicit phase(std::uint64_t word) noexcept : bits_(word & ~tally_mask) {}

        constexpr phase next(circuit_state to, bool is_forced = false) const noexcept
        {
            return phase((bits_ / one_number * one_number) + one_number + (is_forced ? forced_bit : 0) +
                         static_cast<std::uint64_t>(to));
        }

        std::uint64_t bits_ = 0; // the word, with a tally of zero
    };

    /// A failure of the service.
    struct fault {
        call_error error;
        std::optional<duration> retry_after = {};
        bool is_repeated = false; ///< An earlier attempt of the same call has been counted.
        const share_window::ticket* in_window = nullptr;
        duration overdue_after{};
    };

    /// `on_change` is called under the lock, so in order.
    circuit(const context_handle& home, std::function<void(const state_change&)> on_change)
        : home_(home), on_change_(std::move(on_change))
    {
    }

    void update(const breaker_settings& next);

    phase current() const noexcept { return phase(word_.load(std::memory_order_acquire)); }

    /// The phase that a call would meet, after ending one whose time is up.
    phase look()
    {
        const phase seen = current();
        return seen.state() != circuit_state::closed && home_.has_reached(phase_end_) ? end_phase(seen)
                                                                                      : seen;
    }

    /// When the latest open period ends.
    time_point open_until() const noexcept { return open_until_; }

    /// Whether a closed circuit that has only just recovered lets this call through.
    bool ramp_admits() { return ramp_until_.get() == not_ramping || draw_for_ramp(); }

    /// Null unless it has a `failure_share` rule, or has had one.
    share_window* shares() const noexcept { return shares_.load(std::memory_order_acquire); }
    bool has_share_rule() const noexcept { return has_share_rule_; }

    /// Counts a result: a success, or else `failure`. False if it is stale.
    /// `was_slow` is empty if `record_slow_call` has counted the call already.
    bool record(phase admitted, const fault* failure, std::optional<bool> was_slow)
    {
        // A healthy service changes nothing, so its callers share the word without contention.
        const bool is_routine = !failure && !has_window_rules_ && admitted.state() == circuit_state::closed &&
                                word_.load(std::memory_order_relaxed) == admitted.bits_;
        return is_routine || count(admitted, failure, was_slow);
    }

    /// A call that is still running has become slow.
    void record_slow_call(phase admitted);

    /// Whether it has lately counted failures that a new breaker would not know of.
    bool has_history() const noexcept;

    /// The error that opened it, if one did.
    call_error cause() const override;

    /// A trial's lease ran out at `at`.
    void end_lease(phase admitted, time_point at)
    {
        if (phase_end_.get() <= at)
            look();
        change(admitted, circuit_state::open, change_reason::trial_lease_expired, at);
    }

    /// If it is open, its open period ends by `moment`.
    void try_again_by(time_point moment);

    /// An operator's choice: any state but half-open, held there or not.
    void set(circuit_state to, bool is_forced);

    /// The fleet is closed, or open for so long. An operator's choice for this instance comes first.
    void follow_fleet(circuit_state to, duration open_for);

    /// With nobody left to lift it, being forced open by the fleet becomes an ordinary open period.
    void leave_fleet();

    std::optional<change_reason> last_reason();
    std::uint64_t stale_results() const noexcept { return stale_results_.load(std::memory_order_relaxed); }

private:
    // The word holds the phase's number, a tally, whether it is forced, and its state. The tally is of
    // consecutive failures while closed, and of successful trials while half-open.
    static constexpr std::uint64_t forced_bit = 4;
    static constexpr std::uint64_t one_tally = 8;
    static constexpr std::uint64_t one_number = std::uint64_t{1} << 33U;
    static constexpr std::uint64_t tally_mask = one_number - one_tally;
    static constexpr time_point not_ramping = time_point::min();

    static constexpr std::int64_t tally_in(std::uint64_t word) noexcept
    {
        return static_cast<std::int64_t>((word & tally_mask) / one_tally);
    }

    phase end_phase(phase seen);
    bool count(phase admitted, const fault* failure, std::optional<bool> was_slow);
    void judge_trial(phase admitted, bool has_succeeded, const fault* failure);
    std::optional<change_reason> judge_call(phase admitted, const fault* failure,
                                            std::optional<bool> was_slow);
    void note_outvoted_success(phase admitted);
    void restart_growth(time_point now);
    void shorten_open_period(time_point end);
    bool tally_reaches(phase admitted, bool adds, std::int64_t decisive) noexcept;
    bool draw_for_ramp();
    void change(phase from, circuit_state to, change_reason reason, time_point at,
                const fault* failure = nullptr);
    void enter(phase next, change_reason reason, time_point at, const fault* failure = nullptr,
               std::optional<duration> open_for = {});

    std::atomic<std::uint64_t> word_ = 0;
    live<time_point> open_until_;
    live<time_point> phase_end_; // of an open period, or of a half-open one in which no more trials have come
    live<time_point> ramp_until_ = not_ramping;
    live<bool> has_window_rules_;
    live<bool> has_share_rule_;
    std::atomic<share_window*> shares_ = nullptr;
    live<time_point> last_failure_ = time_point::min();
    const context_handle& home_;
    live<time_point> ramp_from_;
    live<std::int64_t> failures_to_open_;
    rate_rule failure_rate_;
    rate_rule slow_call_rate_;
    std::atomic<std::uint64_t> stale_results_ = 0;

    mutable std::mutex changing_;
    std::unique_ptr<share_window> share_window_;
    call_error cause_;
    duration trial_lease_{};
    exponential_backoff open_periods_;
    duration ramp_up_{};
    std::int64_t successes_to_close_ = 0;
    std::int64_t failures_to_reopen_ = 0;
    std::int64_t failed_trials_ = 0;
    std::int64_t times_opened_ = 0; // since it was last closed
    std::optional<change_reason> last_reason_;
    std::function<void(const state_change&)> on_change_;
};

} // namespace breakwater::detail
