#include "breaker_gate.hpp"
#include "policies/common/bounds.hpp"
#include "support/code_of.hpp"

#include <breakwater/circuit_breaker.hpp>

namespace breakwater {
namespace {

using detail::admission;
using detail::breaker_core;
using detail::breaker_settings;
using detail::circuit;
using detail::trial_ticket;

class breaker_stage final : public stateful_stage<admission> {
public:
    breaker_stage(const asio::any_io_executor& executor, const circuit_breaker_options& options)
        : stateful_stage(options.name),
          gate_(executor, breaker_settings(options)),
          observe_only_(options.observe_only)
    {
        if (options.fleet.link)
            core().join(*options.fleet.link, name());
    }

    step enter(call_context& call) override
    {
        if (core().peers() && core().peers()->holds_back(call)) [[unlikely]]
            return step::wait;
        const circuit::phase seen = machine().look();
        if (seen.state() == circuit_state::open)
            return refuse(call, seen, machine().open_until());
        if (seen.state() == circuit_state::half_open)
            return ask_for_trial(call, seen);
        return machine().ramp_admits() ? admit(call, emplace_local(call, core(), seen)) : refuse(call, seen);
    }

    step resume(call_context& call) override
    {
        if (!local(call)) // it has waited for the fleet's first answer
            return enter(call);
        admission& admitted = *local(call);
        if (const trial_ticket::answer given = gate_.answer_to(admitted);
            given != trial_ticket::answer::look_again)
            return given == trial_ticket::answer::granted ? admit(call, admitted)
                                                          : refuse(call, admitted.phase);
        // The verdict has come. A call that has waited for it may have too little time left.
        const bool is_hopeless = core().settings()->max_waiting != 0 &&
                                 later(call.now(), gate_.latencies().quantile(0.5)) >= call.deadline();
        return is_hopeless && call.deadline() != never ? refuse(call, admitted.phase) : enter(call);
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
        info.settings = core().settings()->summary();
        info.state = seen.state();
        info.is_observing = observe_only_ && !seen.is_forced();
        info.reason = machine().last_reason();
        if (core().peers())
            info.reaches_fleet = core().peers()->is_connected();
        if (seen.state() == circuit_state::open && machine().open_until() != never)
            info.next_trial_in = std::max(machine().open_until() - core().now(), duration::zero());
    }

    void bound(call_bounds& bounds) const override
    {
        const auto settings = core().settings();
        if (!settings->slow_call_rate)
            detail::needs_failures(bounds, "circuit breaker");
        if (settings->max_waiting != 0)
            bounds.longest = detail::plus(bounds.longest, settings->trial_lease);
        bounds.can_be_rejected = true;
    }

    subscription subscribe(const std::function<void(const event&)>& listener) override
    {
        subscription changes = core().listeners().add(
            [listener, policy = name(), breaker = core().weak_from_this()](const state_change& change) {
                const auto alive = breaker.lock();
                listener({.kind = event_kind::state_change,
                          .at = change.at,
                          .policy = policy,
                          .change = change,
                          .is_observing = alive && alive->settings()->observe_only &&
                                          change.reason != change_reason::forced});
            });
        if (!core().peers())
            return changes;
        return subscription([changes, news = core().peers()->subscribe(listener)] {
            changes.unsubscribe();
            news.unsubscribe();
        });
    }

    bool is_at_rest() override
    {
        const circuit::phase seen = machine().look();
        return seen.state() != circuit_state::open && !seen.is_forced();
    }

    bool has_history() override { return machine().has_history(); }
    bool guards_a_quota() const override { return false; }

    breaker_core& core() const noexcept { return gate_.core(); }
    circuit& machine() const noexcept { return gate_.machine(); }

    void update(breaker_settings next)
    {
        const std::lock_guard lock(updating_);
        observe_only_ = next.observe_only;
        gate_.update(std::move(next));
    }

private:
    step admit(call_context& call, admission& admitted)
    {
        gate_.admit(call, admitted);
        // A call that never ends would otherwise never count.
        if (auto notice = call.when_abandoned([this, &call, &admitted] { count(call, admitted); }))
            [[unlikely]]
            admitted.with_extras().abandonment_notice = std::move(notice);
        return step::inward;
    }

    step refuse(call_context& call, circuit::phase seen, time_point retry_at = never) const
    {
        if (!observe_only_ || seen.is_forced())
            return call.reject(detail::code_of<errc::circuit_open>(), retry_at, &machine());
        call.report(event_kind::would_reject, errc::circuit_open);
        emplace_local(call, core(), seen);
        return step::inward;
    }

    [[gnu::noinline]] step ask_for_trial(call_context& call, circuit::phase seen)
    {
        // A trial that uses this breaker again inside, as a token fetch does, must not wait for its own slot.
        const bool is_part_of_trial = find_local(call, [&](const admission& outer) {
            return &outer.core == &core() && outer.phase == seen && outer.part != admission::role::uncounted;
        });
        admission& admitted = emplace_local(call, core(), seen);
        if (is_part_of_trial)
            return step::inward;
        return gate_.request_trial(call, admitted) ? step::wait : refuse(call, seen);
    }

    /// False if the result was stale.
    bool count(call_context& call, admission& admitted)
    {
        return gate_.count(call, admitted, gate_.judge(call, admitted));
    }

    detail::breaker_gate gate_;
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
