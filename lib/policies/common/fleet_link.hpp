#pragma once

// All that the core knows of fleets. The optional library stands on the other side.

#include <breakwater/call_context.hpp>
#include <breakwater/circuit_state.hpp>
#include <breakwater/event.hpp>
#include <breakwater/fleet_membership.hpp>
#include <breakwater/subscription.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>

namespace breakwater::detail {

/// A policy's part in a fleet. No function here waits for the store.
class fleet_part {
public:
    fleet_part() = default;
    fleet_part(const fleet_part&) = delete;
    fleet_part& operator=(const fleet_part&) = delete;
    virtual ~fleet_part() = default;

    virtual bool is_connected() const noexcept = 0;
    virtual subscription subscribe(std::function<void(const event&)> listener) = 0;
};

/// One of the fleet's trial slots. It goes back when it ends, with the result of its trial.
class fleet_slot {
public:
    enum class result : unsigned char { unused, succeeded, failed };

    explicit fleet_slot(std::function<void(result)> on_end) : on_end_(std::move(on_end)) {}
    fleet_slot(const fleet_slot&) = delete;
    fleet_slot& operator=(const fleet_slot&) = delete;
    ~fleet_slot() { end(); }

    void record(result trial) noexcept { result_ = trial; }

    /// A trial that hangs keeps this object, but must not keep the slot.
    void end() noexcept
    {
        if (!has_ended_.exchange(true))
            on_end_(result_);
    }

private:
    std::function<void(result)> on_end_;
    std::atomic<result> result_ = result::unused;
    std::atomic<bool> has_ended_ = false;
};

/// A circuit breaker, as the fleet sees it.
class circuit_holder {
public:
    struct terms {
        std::int64_t trial_calls;
        std::int64_t successes_to_close;
        std::int64_t failures_to_reopen;
        duration open_for;
        duration open_left; ///< Of its latest open period.
        bool observe_only;
    };

    circuit_holder() = default;
    circuit_holder(const circuit_holder&) = delete;
    circuit_holder& operator=(const circuit_holder&) = delete;
    virtual ~circuit_holder() = default;

    /// `open_for` is for a breaker that opens for this many times in a row.
    virtual terms current_terms(std::int64_t times_opened) const = 0;

    /// The fleet is closed, or open for so long.
    virtual void follow_fleet(circuit_state to, duration open_for) = 0;
    virtual void carry_on_alone() = 0;
};

class breaker_peers : public fleet_part {
public:
    /// Told whether a trial may run; and given its slot, unless the fleet has no say in it.
    using answer = std::function<void(bool may_run, std::shared_ptr<fleet_slot> slot)>;

    virtual void ask_for_slot(answer then) = 0;

    /// Called under the circuit's lock.
    virtual void note(const state_change& change) = 0;

    /// Call it for every call. If it is true, the call must wait for the store's first answer, and then ask
    /// again.
    bool holds_back(call_context& call)
    {
        return needs_to_see_call.load(std::memory_order_relaxed) && wait_for_first_answer(call);
    }

protected:
    /// It also notes that the breaker has traffic.
    virtual bool wait_for_first_answer(call_context& call) = 0;

    std::atomic<bool> needs_to_see_call = true;
};

/// A rate limiter, as the fleet sees it.
class quota_holder {
public:
    struct account {
        std::int64_t limit;
        duration per;
        std::int64_t burst;
        std::int64_t held;   ///< Leased, and not yet taken.
        std::int64_t wanted; ///< By the calls that wait.
        bool is_alone;       ///< It is using its share.

        // Since it was last asked.
        std::int64_t largest_cost;
        std::int64_t taken;
        std::int64_t returned; ///< Negative for tokens that it took without a holding.
    };

    struct lease {
        std::int64_t tokens;
        std::int64_t allowance; ///< The most that it may keep.
        double share;           ///< Of the rate, for when the store does not answer.
        duration pause;         ///< Until the store has more to give.
        double left_in_store;   ///< Negative if the fleet has borrowed.
    };

    quota_holder() = default;
    quota_holder(const quota_holder&) = delete;
    quota_holder& operator=(const quota_holder&) = delete;
    virtual ~quota_holder() = default;

    /// The store is promised that it will not use its share for `speaks_within`.
    virtual account begin_lease(duration speaks_within) = 0;
    virtual void end_lease(const lease& given) = 0;
    virtual void carry_on_alone() = 0;

    /// Gives the tokens that it had.
    virtual std::int64_t give_up_holding() = 0;
};

class quota_peers : public fleet_part {
public:
    virtual void want_tokens() = 0;

    /// The limiter is being destroyed, with these tokens unused.
    virtual void hand_back(std::int64_t tokens) noexcept = 0;

    /// For a limiter that needs tokens, and cannot reach a store that knows of it.
    virtual double share_without_holding() const noexcept = 0;

    /// How long a call may wait for a lease.
    virtual duration longest_lease() const noexcept = 0;
};

class fleet_link {
public:
    fleet_link() = default;
    fleet_link(const fleet_link&) = delete;
    fleet_link& operator=(const fleet_link&) = delete;
    virtual ~fleet_link() = default;

    virtual std::shared_ptr<breaker_peers> join(std::string_view name,
                                                std::weak_ptr<circuit_holder> breaker) = 0;
    virtual std::shared_ptr<quota_peers> join(std::string_view name, std::weak_ptr<quota_holder> limiter) = 0;

    /// A part is silent until this, so that its policy can first be made whole.
    virtual void start(const std::shared_ptr<fleet_part>& part) = 0;
};

} // namespace breakwater::detail
