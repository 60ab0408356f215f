#include "breaker_core.hpp"
#include "policies/common/bounds.hpp"
#include "support/code_of.hpp"

#include <breakwater/circuit_breaker.hpp>

namespace breakwater {
namespace {

using detail::breaker_core;
using detail::breaker_settings;
using detail::circuit;
using detail::trial_ticket;

/// What a call found out about the service.
enum class finding { nothing, health, fault };

/// How a call got through, or is trying to.
struct admission {
    static constexpr bool ends_with_call = true;

    admission(breaker_core& owner, circuit::phase seen) noexcept : core(owner), phase(seen) {}
    admission(const admission&) = delete;
    admission& operator=(const admission&) = delete;

    ~admission()
    {
        if (ticket)
            core.settle_trial(std::move(ticket));
    }

    breaker_core& core;
    circuit::phase phase;
    bool counts = true;
    std::shared_ptr<trial_ticket> ticket;
    std::shared_ptr<void> notice;
};

class breaker_stage final : public stateful_stage<admission> {
public:
    breaker_stage(const asio::any_io_executor& executor, const circuit_breaker_options& options)
        : stateful_stage(options.name), core_(std::make_shared<breaker_core>(executor))
    {
        update(breaker_settings(options));
        if (options.fleet.link)
            core_->join(*options.fleet.link, name());
    }

    step enter(call_context& call) override
    {
        const circuit::phase seen = machine().look();
        if (seen.state() == circuit_state::open)
            return refuse(call, seen, machine().open_until());
        if (seen.state() == circuit_state::half_open)
            return ask_for_trial(call, seen);
        return machine().ramp_admits() ? admit(call, emplace_local(call, *core_, seen)) : refuse(call, seen);
    }

    step resume(call_context& call) override
    {
        admission& admitted = *local(call);
        const trial_ticket::answer given = admitted.ticket->given;
        if (given == trial_ticket::answer::granted)
            admitted.phase = admitted.ticket->phase;
        // The verdict may have come while the answer was on its way.
        if (given == trial_ticket::answer::look_again || machine().current() != admitted.phase)
            return enter(call);
        return given == trial_ticket::answer::granted ? admit(call, admitted) : refuse(call, admitted.phase);
    }

    step leave(call_context& call) override
    {
        if (!count(call, *local(call)))
            call.report(event_kind::stale_result);
        return step::outward;
    }

    void describe(stage_info& info) const override
    {
        const circuit::phase seen = machine().look();
        info.kind = "circuit_breaker";
        info.settings = core_->settings()->summary();
        info.state = seen.state();
        info.reason = machine().last_reason();
        if (core_->peers())
            info.reaches_fleet = core_->peers()->is_connected();
        if (seen.state() == circuit_state::open && machine().open_until() != never)
            info.next_trial_in = std::max(machine().open_until() - core_->now(), duration::zero());
    }

    void bound(call_bounds& bounds) const override
    {
        const auto settings = core_->settings();
        if (!settings->slow_call_rate)
            detail::needs_failures(bounds, "circuit breaker");
        if (settings->max_waiting != 0)
            bounds.longest = detail::plus(bounds.longest, settings->trial_lease);
        bounds.can_be_rejected = true;
    }

    subscription subscribe(const std::function<void(const event&)>& listener) override
    {
        subscription changes = core_->listeners().add([listener,
                                                       policy = name()](const state_change& change) {
            listener({.kind = event_kind::state_change, .at = change.at, .policy = policy, .change = change});
        });
        if (!core_->peers())
            return changes;
        return subscription([changes, news = core_->peers()->subscribe(listener)] {
            changes.unsubscribe();
            news.unsubscribe();
        });
    }

    bool is_at_rest() override
    {
        const circuit::phase seen = machine().look();
        return seen.state() != circuit_state::open && !seen.is_forced();
    }

    breaker_core& core() const noexcept { return *core_; }
    circuit& machine() const noexcept { return core_->machine(); }

    void update(breaker_settings next)
    {
        const std::lock_guard lock(updating_);
        slower_than_ = next.slower_than;
        observe_only_ = next.observe_only;
        core_->update(std::move(next));
    }

private:
    /// False if the result was stale.
    bool count(call_context& call, const admission& admitted) const
    {
        // The strand may be too busy to have ended the lease, but the result is the same.
        if (admitted.ticket && core_->now() >= admitted.ticket->lease_end)
            machine().end_lease(admitted.phase, admitted.ticket->lease_end);
        const finding found = admitted.counts ? judge(call) : finding::nothing;
        if (found == finding::nothing)
            return true;
        const bool was_slow =
            slower_than_.get() != forever && call.service_time().value_or(duration()) >= slower_than_.get();
        if (admitted.ticket)
            spend(*admitted.ticket, found == finding::health && !was_slow);
        return machine().record(admitted.phase, {found == finding::fault, was_slow});
    }

    static void spend(trial_ticket& ticket, bool has_succeeded) noexcept
    {
        if (ticket.in_fleet && has_succeeded)
            ticket.in_fleet->succeed();
        ticket.status = trial_ticket::use::spent;
    }

    step admit(call_context& call, admission& admitted) const
    {
        if (slower_than_.get() != forever)
            call.measure_service_time();
        // A call that never ends would otherwise never count.
        admitted.notice = call.when_abandoned([this, &call, &admitted] {
            count(call, admitted);
            admitted.counts = false;
        });
        return step::inward;
    }

    step refuse(call_context& call, circuit::phase seen, time_point retry_at = never) const
    {
        if (!observe_only_ || seen.is_forced())
            return call.reject(detail::code_of<errc::circuit_open>(), retry_at);
        call.report(event_kind::would_reject, errc::circuit_open);
        emplace_local(call, *core_, seen).counts = false;
        return step::inward;
    }

    [[gnu::noinline]] step ask_for_trial(call_context& call, circuit::phase seen)
    {
        admission& admitted = emplace_local(call, *core_, seen);
        admitted.ticket =
            core_->request_trial(call.suspend(later(call.now(), core_->settings()->trial_lease)));
        return admitted.ticket ? step::wait : refuse(call, seen);
    }

    finding judge(call_context& call) const
    {
        return call.kind() == ending::success && !call.is_late() ? finding::health : judge_trouble(call);
    }

    [[gnu::noinline]] finding judge_trouble(call_context& call) const
    {
        const auto settings = core_->settings();
        if (call.missed_deadline())
            return settings->count_missed_deadlines ? finding::fault : finding::nothing;
        if (call.kind() == ending::success)
            return call.is_blameless() ? finding::nothing : finding::fault;
        if (call.cut_off() && !call.cut_off()->had_whole_timeout)
            return finding::nothing;
        if (call.kind() != ending::failure)
            return finding::nothing;
        if (settings->healthy_when && settings->healthy_when(call.failure()))
            return finding::health;
        return call.matches(settings->when) ? finding::fault : finding::nothing;
    }

    std::shared_ptr<breaker_core> core_;
    detail::live<duration> slower_than_;
    detail::live<bool> observe_only_;
    std::mutex updating_;
};

} // namespace

circuit_breaker::circuit_breaker(const executor_arg& executor, const circuit_breaker_options& options)
    : policy(std::make_shared<breaker_stage>(executor.get(), options))
{
}

circuit_state circuit_breaker::state() const
{
    return only_stage<breaker_stage>().machine().look().state();
}

void circuit_breaker::force_open() const
{
    only_stage<breaker_stage>().machine().set(circuit_state::open, true);
}

void circuit_breaker::force_closed() const
{
    only_stage<breaker_stage>().machine().set(circuit_state::closed, true);
}

void circuit_breaker::reset() const
{
    only_stage<breaker_stage>().machine().set(circuit_state::closed, false);
}

void circuit_breaker::update(const circuit_breaker_options& options) const
{
    only_stage<breaker_stage>().update(breaker_settings(options));
}

subscription circuit_breaker::on_state_change(std::function<void(const state_change&)> listener) const
{
    return only_stage<breaker_stage>().core().listeners().add(std::move(listener));
}

std::uint64_t circuit_breaker::stale_results() const noexcept
{
    return only_stage<breaker_stage>().machine().stale_results();
}

asio::any_io_executor circuit_breaker::get_executor() const
{
    return only_stage<breaker_stage>().core().home().strand();
}

} // namespace breakwater
