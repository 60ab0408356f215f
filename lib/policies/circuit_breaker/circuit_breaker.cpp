#include "admission.hpp"
#include "policies/common/bounds.hpp"
#include "support/code_of.hpp"

#include <breakwater/circuit_breaker.hpp>
#include <breakwater/service_judge.hpp>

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
        const trial_ticket::answer given = admitted.trial()->given;
        if (given == trial_ticket::answer::granted)
            admitted.phase = admitted.trial()->phase;
        if (given != trial_ticket::answer::look_again && machine().current() == admitted.phase)
            return given == trial_ticket::answer::granted ? admit(call, admitted)
                                                          : refuse(call, admitted.phase);
        // The verdict has come. A call that has waited for it may have too little time left.
        const bool is_hopeless = core_->settings()->max_waiting != 0 &&
                                 later(call.now(), judge_.latencies().quantile(0.5)) >= call.deadline();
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

    bool has_history() override { return machine().has_history(); }
    bool guards_a_quota() const override { return false; }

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
    step admit(call_context& call, admission& admitted)
    {
        judge_.watch(call);
        admitted.part = admission::role::counted;
        if (detail::share_window* const window = machine().has_share_rule() ? machine().shares() : nullptr) {
            admitted.in_window = window->begin();
            admitted.part = admission::role::counted_running;
        }
        if (const duration slower_than = slower_than_; slower_than != forever) [[unlikely]] {
            call.measure_service_time();
            admitted.with_extras().slow_timer.emplace(*core_, admitted.phase, call, slower_than);
        }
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
        emplace_local(call, *core_, seen);
        return step::inward;
    }

    [[gnu::noinline]] step ask_for_trial(call_context& call, circuit::phase seen)
    {
        // A trial that uses this breaker again inside, as a token fetch does, must not wait for its own slot.
        const bool is_part_of_trial = find_local(call, [&](const admission& outer) {
            return &outer.core == core_.get() && outer.phase == seen &&
                   outer.part != admission::role::uncounted;
        });
        admission& admitted = emplace_local(call, *core_, seen);
        if (is_part_of_trial)
            return step::inward;
        admitted.with_extras().trial =
            core_->request_trial(call.suspend(later(call.now(), core_->settings()->trial_lease)));
        return admitted.trial() ? step::wait : refuse(call, seen);
    }

    /// False if the result was stale.
    bool count(call_context& call, admission& admitted)
    {
        if (call.kind() != ending::success || call.is_late() || admitted.rare ||
            admitted.part == admission::role::uncounted) [[unlikely]]
            return count_with_care(call, admitted);
        admitted.stop_counting();
        judge_.judge(call);
        return machine().record(admitted.phase, nullptr, false);
    }

    [[gnu::noinline]] bool count_with_care(call_context& call, admission& admitted)
    {
        const admission::role part = admitted.part;
        admitted.stop_counting();
        trial_ticket* const trial = admitted.trial();
        // The strand may be too busy to have ended the lease, but the result is the same.
        if (trial && core_->now() >= trial->lease_end)
            machine().end_lease(admitted.phase, trial->lease_end);
        if (part == admission::role::uncounted)
            return true;

        const auto settings = core_->settings();
        const service_health health = health_shown_by(call, *settings);
        const std::optional<bool> was_slow = slowness_of(call, admitted);
        circuit::fault failure{};
        if (health == service_health::failing) {
            failure = fault_in(call, *settings);
            failure.in_window = part == admission::role::counted_running ? &admitted.in_window : nullptr;
        }
        // A slow trial has been counted. A retried one gives its slot back, so that one bad request decides
        // nothing.
        if (trial && (!was_slow || (health != service_health::unknown && !failure.is_repeated)))
            spend(*trial, health == service_health::healthy && was_slow == false);
        if (health == service_health::unknown || (trial && failure.is_repeated))
            return true;
        return machine().record(admitted.phase, health == service_health::failing ? &failure : nullptr,
                                was_slow);
    }

    static void spend(trial_ticket& ticket, bool has_succeeded) noexcept
    {
        if (ticket.in_fleet && has_succeeded)
            ticket.in_fleet->succeed();
        ticket.status = trial_ticket::use::spent;
    }

    service_health health_shown_by(call_context& call, const breaker_settings& settings)
    {
        const service_health judged = judge_.judge(call);
        if (settings.count_missed_deadlines && call.cut_off() &&
            call.cut_off()->by == cut_off::reason::deadline)
            return service_health::failing;
        if (judged != service_health::failing || call.kind() == ending::success)
            return judged;
        if (settings.healthy_when && settings.healthy_when(call.failure()))
            return service_health::healthy;
        return call.matches(settings.when) ? service_health::failing : service_health::unknown;
    }

    /// Empty if the call was counted as slow while it ran.
    std::optional<bool> slowness_of(call_context& call, const admission& admitted) const
    {
        if (!admitted.rare || !admitted.rare->slow_timer)
            return false;
        if (admitted.rare->slow_timer->stop())
            return std::nullopt;
        return call.service_time().value_or(duration()) >= slower_than_.get();
    }

    circuit::fault fault_in(call_context& call, const breaker_settings& settings) const
    {
        circuit::fault found{{errc::timed_out, nullptr}};
        if (call.kind() == ending::failure) {
            found.error = {call.code(), call.failure().exception};
            found.retry_after = settings.obeys_retry_after ? call.failure().retry_after : std::nullopt;
        }
        if (settings.share) {
            found.is_repeated = !call.is_first_time(core_.get());
            found.overdue_after = judge_.latencies().overdue_after(call.now());
        }
        return found;
    }

    std::shared_ptr<breaker_core> core_;
    detail::live<duration> slower_than_;
    detail::live<bool> observe_only_;
    service_judge judge_;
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
