#pragma once

#include "circuit.hpp"
#include "policies/common/fleet_link.hpp"
#include "support/listener_list.hpp"
#include "trial_ledger.hpp"

#include <atomic>
#include <memory>

namespace breakwater::detail {

/// A circuit, and the strand that keeps its trial ledger and calls its listeners.
///
/// Nobody waits for the strand except to be granted a slot. A verdict goes straight into the circuit, so
/// that it is visible when the call returns, and the slot is settled on the strand afterwards.
class breaker_core final : private timer_entry,
                           public circuit_holder,
                           public std::enable_shared_from_this<breaker_core> {
public:
    /// Call `update` before anything else.
    explicit breaker_core(const asio::any_io_executor& executor);
    breaker_core(const breaker_core&) = delete;
    breaker_core& operator=(const breaker_core&) = delete;
    ~breaker_core() override;

    circuit& machine() noexcept { return circuit_; }
    listener_list<state_change>& listeners() noexcept { return listeners_; }
    context_handle& home() noexcept { return home_; }
    time_point now() const noexcept { return home_.now(); }

    std::shared_ptr<const breaker_settings> settings() const noexcept { return settings_.get(); }
    void update(breaker_settings next);

    /// Call before it is used.
    void join(fleet_link& fleet, std::string_view name);
    breaker_peers* peers() const noexcept { return peers_.get(); }

    /// Asks for a trial slot. Null if the strand is too far behind with such requests.
    std::shared_ptr<trial_ticket> request_trial(priority rank, waker on_answer);

    /// Counts a running call as slow. Does not wait, and runs no listener, so a timer can call it.
    void count_slow_call(circuit::phase admitted);

    /// Gives back whatever `ticket` has. Does not wait, so a destructor can call it.
    void settle_trial(std::shared_ptr<trial_ticket> ticket);

private:
    terms current_terms(std::int64_t times_opened) const override;
    void follow_fleet(circuit_state to, duration open_for) override { circuit_.follow_fleet(to, open_for); }
    void carry_on_alone() override { circuit_.leave_fleet(); }

    /// Runs `function` on the strand, and then `review`.
    template <class Function>
    void on_strand(Function function);

    void pass_to_ledger(std::shared_ptr<trial_ticket> ticket);
    void announce(const state_change& change);
    void on_expiry() override;
    void review();

    context_handle home_;
    circuit circuit_;
    trial_ledger ledger_;
    listener_list<state_change> listeners_;
    replaceable<breaker_settings> settings_;
    std::shared_ptr<breaker_peers> peers_;
    std::atomic<std::int64_t> requests_ = 0; // on their way to the strand
};

} // namespace breakwater::detail
