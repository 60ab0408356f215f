#include "store_session.hpp"

#include <mutex>
#include <utility>

namespace breakwater::detail {
namespace {

using std::chrono::milliseconds;

enum class fleet_state : int { unknown, closed, open, forced };

/// Tells the store this breaker's vote and what it does with trial slots, and makes it follow the fleet.
class breaker_member final : public member_as<breaker_peers>,
                             public std::enable_shared_from_this<breaker_member> {
public:
    breaker_member(std::shared_ptr<fleet_link> link, store_session& session, std::string_view name,
                   std::weak_ptr<circuit_holder> breaker)
        : member_as(std::move(link), session, name), breaker_(std::move(breaker))
    {
    }

    void note(const state_change& change) override
    {
        const bool is_own_trip = change.to == circuit_state::open && change.reason != change_reason::forced &&
                                 change.reason != change_reason::fleet &&
                                 change.reason != change_reason::forced_in_fleet;
        if (!is_own_trip && change.to != circuit_state::closed)
            return;
        const std::lock_guard lock(mutex_);
        has_tripped_ = is_own_trip;
        // Otherwise the store would stay open, with nobody left to ask it for a trial.
        round_.has_recovered = change.reason == change_reason::trials_succeeded;
        must_follow_again_ =
            must_follow_again_ || (change.reason == change_reason::reset && state_ >= fleet_state::open);
        round_.has_failed =
            round_.has_failed || (is_own_trip && change.from == circuit_state::half_open && round_.held > 0);
        make_due();
    }

    void ask_for_slot(answer then) override
    {
        std::unique_lock lock(mutex_);
        const bool fleet_decides = connected() && state_ >= fleet_state::open;
        if (fleet_decides && clock_type::now() >= no_slots_until_ && std::ssize(asking_) < slots_) {
            asking_.push_back(std::move(then));
            make_due();
            return;
        }
        lock.unlock();
        then(!fleet_decides, nullptr);
    }

    std::optional<script_call> speak() override
    {
        clear_due();
        const auto breaker = breaker_.lock();
        if (!breaker)
            return std::nullopt;
        const circuit_holder::terms own = breaker->current_terms();
        const std::lock_guard lock(mutex_);
        slots_ = own.trial_calls;
        asked_ = asking_.size();
        // After a failed trial the period is the one that this breaker has chosen, with its growth and
        // jitter.
        const duration period =
            std::min<duration>(round_.has_failed ? own.open_left : own.open_for, std::chrono::hours(24));
        const std::int64_t vote = has_tripped_ && !own.observe_only ? 1 : 0;
        return script_call{
            script::breaker,
            name(),
            {name(), "", std::to_string(epoch_), to_argument(session().quorum()), std::to_string(slots_),
             std::to_string(period / milliseconds(1)),
             std::to_string(state_ >= fleet_state::open ? round_.held : vote), std::to_string(asked_),
             round_.has_failed && !round_.has_recovered ? "1" : "0",
             std::to_string(round_.has_recovered ? slots_ : std::exchange(round_.succeeded, 0))}};
    }

    void hear(std::istream& reply) override
    {
        int state = 0;
        std::int64_t epoch = 0;
        std::int64_t remaining = 0;
        std::size_t granted = 0;
        if (!(reply >> state >> epoch >> remaining >> granted))
            return;

        std::unique_lock lock(mutex_);
        const fleet_state before = std::exchange(state_, static_cast<fleet_state>(state));
        const bool is_news = std::exchange(epoch_, epoch) != epoch || before != state_;
        const bool must_follow = std::exchange(must_follow_again_, false) || is_news;
        const bool is_first = !std::exchange(has_heard_, true);
        if (is_news) {
            round_ = {};
            make_due();
        }
        const auto unasked = asking_.begin() + static_cast<std::ptrdiff_t>(std::min(asked_, asking_.size()));
        const std::vector<answer> answered(asking_.begin(), unasked);
        asking_.erase(asking_.begin(), unasked);
        round_.held += static_cast<std::int64_t>(granted);
        no_slots_until_ = granted < answered.size() && !is_news ? clock_type::now() + pause_after_refusal
                                                                : time_point::min();
        lock.unlock();

        if (must_follow)
            follow(static_cast<fleet_state>(state), is_first, milliseconds(remaining));
        for (std::size_t i = 0; i < answered.size(); ++i)
            answered[i](i < granted, i < granted ? make_slot(epoch) : nullptr);
    }

    void lose_store() override
    {
        std::unique_lock lock(mutex_);
        const std::vector<answer> answered = std::exchange(asking_, {});
        must_follow_again_ = must_follow_again_ || state_ == fleet_state::forced;
        lock.unlock();
        if (const auto breaker = breaker_.lock())
            breaker->carry_on_alone();
        for (const answer& each : answered)
            each(true, nullptr);
    }

private:
    // So that callers who find no slot do not each ask the store.
    static constexpr duration pause_after_refusal = milliseconds(100);

    /// This instance's part in one round of trials.
    struct round {
        std::int64_t held = 0;
        std::int64_t succeeded = 0; // and not yet told
        bool has_failed = false;
        bool has_recovered = false;
    };

    void follow(fleet_state state, bool is_first, duration remaining) const
    {
        const auto breaker = breaker_.lock();
        if (!breaker)
            return;
        if (state >= fleet_state::open)
            breaker->follow_fleet(circuit_state::open, state == fleet_state::forced ? forever : remaining);
        else if (state == fleet_state::closed && !is_first)
            breaker->follow_fleet(circuit_state::closed, {});
        else
            breaker->carry_on_alone();
    }

    std::shared_ptr<fleet_slot> make_slot(std::int64_t epoch)
    {
        return std::make_shared<fleet_slot>([weak = weak_from_this(), epoch](bool has_succeeded) {
            if (const auto self = weak.lock())
                self->settle(epoch, has_succeeded);
        });
    }

    void settle(std::int64_t epoch, bool has_succeeded)
    {
        const std::lock_guard lock(mutex_);
        if (epoch != epoch_ || round_.held == 0)
            return;
        --round_.held;
        round_.succeeded += has_succeeded ? 1 : 0;
        no_slots_until_ = time_point::min();
        make_due();
    }

    std::weak_ptr<circuit_holder> breaker_;
    std::mutex mutex_;
    fleet_state state_ = fleet_state::unknown;
    std::int64_t epoch_ = 0;
    round round_;
    std::int64_t slots_ = 0;
    std::vector<answer> asking_;
    std::size_t asked_ = 0;
    time_point no_slots_until_ = time_point::min();
    bool has_tripped_ = false;
    bool has_heard_ = false;
    bool must_follow_again_ = false; // it has let go of a state that the fleet is still in
};

} // namespace

std::shared_ptr<breaker_peers> make_breaker_member(std::shared_ptr<fleet_link> link, store_session& session,
                                                   std::string_view name,
                                                   std::weak_ptr<circuit_holder> breaker)
{
    return std::make_shared<breaker_member>(std::move(link), session, name, std::move(breaker));
}

script_call breaker_order(std::string name, std::string order)
{
    return {script::breaker, name, {name, std::move(order), "0", "0", "0", "0", "0", "0", "0", "0"}};
}

} // namespace breakwater::detail
