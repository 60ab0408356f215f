#pragma once

// All that the core knows of fleets. The optional library stands on the other side.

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

/// One of the fleet's trial slots. It goes back when it ends, unless its trial has succeeded.
class fleet_slot {
public:
    explicit fleet_slot(std::function<void(bool has_succeeded)> on_end) : on_end_(std::move(on_end)) {}
    fleet_slot(const fleet_slot&) = delete;
    fleet_slot& operator=(const fleet_slot&) = delete;
    ~fleet_slot() { end(); }

    void succeed() noexcept { has_succeeded_ = true; }

    /// A trial that hangs keeps this object, but must not keep the slot.
    void end() noexcept
    {
        if (!has_ended_.exchange(true))
            on_end_(has_succeeded_);
    }

private:
    std::function<void(bool)> on_end_;
    std::atomic<bool> has_succeeded_ = false;
    std::atomic<bool> has_ended_ = false;
};

/// A circuit breaker, as the fleet sees it.
class circuit_holder {
public:
    struct terms {
        std::int64_t trial_calls;
        duration open_for;
        duration open_left; ///< Of its latest open period.
        bool observe_only;
    };

    circuit_holder() = default;
    circuit_holder(const circuit_holder&) = delete;
    circuit_holder& operator=(const circuit_holder&) = delete;
    virtual ~circuit_holder() = default;

    virtual terms current_terms() const = 0;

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
};

/// A rate limiter, as the fleet sees it.
class quota_holder {
public:
    struct account {
        std::int64_t limit;
        duration per;
        std::int64_t burst;
        std::int64_t held;         ///< Leased, and not yet taken.
        std::int64_t largest_cost; ///< That it has lacked tokens for since it was last asked.
        std::int64_t borrowed;     ///< Taken from its own share since it was last asked.
    };

    struct lease {
        std::int64_t tokens;    ///< Negative if some are taken back.
        std::int64_t low_water; ///< It is to ask again when it has fewer.
        double share;           ///< Of the quota, for when the store does not answer.
        duration pause;         ///< Until the store has more to give.
        double left_in_store;   ///< Negative if the fleet has borrowed.
    };

    quota_holder() = default;
    quota_holder(const quota_holder&) = delete;
    quota_holder& operator=(const quota_holder&) = delete;
    virtual ~quota_holder() = default;

    virtual account begin_lease() = 0;
    virtual void end_lease(const lease& given) = 0;
    virtual void carry_on_alone() = 0;
};

class quota_peers : public fleet_part {
public:
    virtual void want_tokens() = 0;
    virtual double first_share() const noexcept = 0;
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
