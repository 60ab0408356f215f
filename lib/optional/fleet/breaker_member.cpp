#include "store_session.hpp"

#include <mutex>
#include <utility>

namespace breakwater::detail {
namespace {

enum class fleet_state : int { unknown, closed, open, forced };

/// Tells the store this breaker's vote and the results of its trials, and makes the breaker follow the fleet.
class breaker_member final : public member_as<breaker_peers> {
public:
    breaker_member(std::shared_ptr<fleet_link> link, store_session& session, std::string_view name,
                   std::weak_ptr<circuit_holder> breaker)
        : member_as(std::move(link), session, name), breaker_(std::move(breaker))
    {
    }

    void note(const state_change& change) override
    {
        const bool is_order = change.reason == change_reason::forced;
        const bool is_own_trip = change.to == circuit_state::open && !is_order &&
                                 change.reason != change_reason::fleet &&
                                 change.reason != change_reason::forced_in_fleet;
        if (!is_own_trip && !is_order && change.to != circuit_state::closed)
            return;
        const std::lock_guard lock(mutex_);
        has_tripped_ = is_own_trip;
        // Otherwise the store would stay open, with nobody left to ask it for a trial.
        round_.has_recovered = change.reason == change_reason::trials_succeeded;
        const fleet_state binding =
            change.reason == change_reason::reset ? fleet_state::open : fleet_state::forced;
        must_follow_again_ = must_follow_again_ || (!is_order && state_ >= binding);
        round_.has_failed = round_.has_failed || (is_own_trip && round_.has_slot);
        make_due();
    }

    bool wait_for_first_answer(call_context& call) override
    {
        const std::lock_guard lock(mutex_);
        if (!std::exchange(has_had_call_, true) && !is_active_)
            make_due();
        first_answer_by_ = std::min(first_answer_by_, later(call.now(), session().timing().store_timeout));
        if (call.now() >= first_answer_by_) {
            needs_to_see_call = false;
            return false;
        }
        waiting_.push_back(call.suspend(first_answer_by_));
        return true;
    }

    void ask_for_slot(answer then) override
    {
        std::unique_lock lock(mutex_);
        const bool fleet_decides = connected() && state_ >= fleet_state::open;
        if (fleet_decides && !asking_ && !round_.has_slot && clock_type::now() >= no_slot_until_) {
            asking_ = std::move(then);
            make_due();
            return;
        }
        lock.unlock();
        then(!fleet_decides, nullptr);
    }

    time_point due() const noexcept override { return is_due() ? time_point::min() : next_heartbeat_; }

    std::optional<script_call> build_request() override
    {
        const auto breaker = breaker_.lock();
        if (!breaker)
            return std::nullopt;
        const circuit_holder::terms own = breaker->current_terms(times_opened_ + 1);
        const fleet_timing& timing = session().timing();
        const order known = session().orders().find(name());
        const time_point now = clock_type::now();

        const std::lock_guard lock(mutex_);
        if (std::exchange(has_had_call_, false))
            active_until_ = later(now, timing.active_for());
        needs_to_see_call = true;
        is_active_ = now < active_until_ || round_.has_slot || asking_;
        next_heartbeat_ = is_active_ ? later(now, timing.heartbeat) : never;
        has_asked_ = asking_ != nullptr;
        // A vote lasts for the breaker's own open period. Only a trial that fails renews it.
        const bool votes = has_tripped_ && !own.observe_only && own.open_left > -timing.lifetime();

        script_call call = begin_request(script::breaker, is_active_,
                                         "quorum " + script_call::to_argument(session().quorum()) +
                                             ", trial_calls " + std::to_string(own.trial_calls));
        call.add(name(), known.kind, known.at, epoch_, session().quorum(),
                 std::min<duration>(own.open_for, std::chrono::hours(24)))
            .add(own.trial_calls, own.successes_to_close, own.failures_to_reopen)
            .add(state_ >= fleet_state::open ? round_.has_slot : votes, has_asked_, round_.has_failed,
                 round_.has_recovered ? own.trial_calls : std::exchange(round_.succeeded, 0));
        return call;
    }

    void lose_store(bool is_for_good) override
    {
        std::unique_lock lock(mutex_);
        const answer asked = std::exchange(asking_, nullptr);
        const bool is_newly_forced =
            state_ != fleet_state::forced && session().orders().find(name()).kind == "force";
        state_ = is_newly_forced ? fleet_state::forced : state_;
        lock.unlock();
        if (const auto breaker = breaker_.lock(); breaker && is_for_good)
            breaker->carry_on_alone();
        else if (breaker && is_newly_forced)
            breaker->follow_fleet(circuit_state::open, forever);
        if (asked)
            asked(true, nullptr);
        end_first_wait();
    }

private:
    // So that callers who find no slot do not each ask the store.
    static constexpr duration pause_after_refusal = std::chrono::milliseconds(100);

    /// This instance's part in one round of trials. It has one slot at a time.
    struct round {
        bool has_slot = false;
        std::int64_t succeeded = 0; // and not yet told
        bool has_failed = false;
        bool has_recovered = false;
    };

    void handle_reply(script_reply& reply) override
    {
        const order given = order::read(reply);
        const auto state = static_cast<fleet_state>(reply.integer());
        const std::int64_t epoch = reply.integer();
        const duration remaining = reply.milliseconds();
        times_opened_ = reply.integer();
        const bool is_granted = reply.integer() != 0;
        session().orders().note(name(), given);
        const std::optional<std::int64_t> obeyed_at = std::exchange(obeyed_order_at_, given.at);
        const bool is_reset = given.kind == "reset" && obeyed_at && given.at > *obeyed_at;

        std::unique_lock lock(mutex_);
        const fleet_state before = std::exchange(state_, state);
        const bool is_news = std::exchange(epoch_, epoch) != epoch || before != state;
        const bool must_follow = std::exchange(must_follow_again_, false) || is_news;
        // What works for the others may not work here, so a breaker whose own trial has failed stays as it
        // is.
        const bool closes = is_reset || before == fleet_state::forced ||
                            (must_follow && state == fleet_state::closed && obeyed_at && !round_.has_failed);
        const answer asked = has_asked_ ? std::exchange(asking_, nullptr) : nullptr;
        if (is_news)
            begin_round(remaining);
        else if (asked && !is_granted)
            no_slot_until_ = later(clock_type::now(), pause_after_refusal);
        if (is_granted) {
            round_.has_slot = true;
            rounds_since_trial_ = 0;
        }
        lock.unlock();

        if (const auto breaker = breaker_.lock(); breaker && state >= fleet_state::open && must_follow)
            breaker->follow_fleet(circuit_state::open, state == fleet_state::forced ? forever : remaining);
        else if (breaker && state < fleet_state::open && closes)
            breaker->follow_fleet(circuit_state::closed, {});
        if (asked)
            asked(is_granted || state < fleet_state::open, is_granted ? make_slot(epoch) : nullptr);
        end_first_wait();
    }

    // Whoever has tried most recently holds back longest, so that the instances take turns.
    void begin_round(duration opens_for)
    {
        round_ = {};
        const duration handicap = session().timing().heartbeat / ++rounds_since_trial_;
        no_slot_until_ =
            later(later(clock_type::now(), opens_for), handicap) - session().timing().heartbeat / 100;
        if (is_active_)
            make_due();
    }

    void end_first_wait()
    {
        const std::lock_guard lock(mutex_);
        first_answer_by_ = time_point::min();
        for (const waker& each : std::exchange(waiting_, {}))
            each.wake();
    }

    std::shared_ptr<fleet_slot> make_slot(std::int64_t epoch)
    {
        return std::make_shared<fleet_slot>([weak = weak_from_this(), epoch](fleet_slot::result ended) {
            if (const auto self = weak.lock())
                static_cast<breaker_member&>(*self).settle(epoch, ended);
        });
    }

    void settle(std::int64_t epoch, fleet_slot::result ended)
    {
        const std::lock_guard lock(mutex_);
        if (epoch != epoch_ || !std::exchange(round_.has_slot, false))
            return;
        round_.succeeded += ended == fleet_slot::result::succeeded ? 1 : 0;
        round_.has_failed = round_.has_failed || ended == fleet_slot::result::failed;
        // The others get the first chance at the next slot.
        if (ended != fleet_slot::result::unused)
            no_slot_until_ = later(clock_type::now(), session().timing().heartbeat / 2);
        make_due();
    }

    std::weak_ptr<circuit_holder> breaker_;

    // Only the session's strand uses these.
    time_point next_heartbeat_ = never;
    time_point active_until_ = time_point::min();
    std::int64_t times_opened_ = 0;
    std::optional<std::int64_t> obeyed_order_at_; // empty until the first answer
    bool has_asked_ = false;

    std::mutex mutex_;
    fleet_state state_ = fleet_state::unknown;
    std::int64_t epoch_ = 0;
    round round_;
    std::int64_t rounds_since_trial_ = 1000;
    answer asking_;
    time_point no_slot_until_ = time_point::min();
    time_point first_answer_by_ = never;
    std::vector<waker> waiting_;
    bool has_had_call_ = false;
    bool is_active_ = false;
    bool has_tripped_ = false;
    bool must_follow_again_ = false; // it has let go of a state that the fleet is still in
};

} // namespace

std::shared_ptr<breaker_peers> make_breaker_member(std::shared_ptr<fleet_link> link, store_session& session,
                                                   std::string_view name,
                                                   std::weak_ptr<circuit_holder> breaker)
{
    return std::make_shared<breaker_member>(std::move(link), session, name, std::move(breaker));
}

} // namespace breakwater::detail
