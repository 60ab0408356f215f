#include "breaker_gate.hpp"

namespace breakwater::detail {
namespace {

void spend(trial_ticket& ticket, bool has_succeeded) noexcept
{
    if (ticket.in_fleet)
        ticket.in_fleet->record(has_succeeded ? fleet_slot::result::succeeded : fleet_slot::result::failed);
    ticket.status = trial_ticket::use::spent;
}

} // namespace

breaker_gate::breaker_gate(const asio::any_io_executor& executor, breaker_settings settings)
    : core_(std::make_shared<breaker_core>(executor))
{
    update(std::move(settings));
}

void breaker_gate::update(breaker_settings next)
{
    slower_than_ = next.slower_than;
    core_->update(std::move(next));
}

bool breaker_gate::request_trial(call_context& call, admission& asking)
{
    asking.with_extras().trial = core_->request_trial(
        call.priority(), call.suspend(later(call.now(), core_->settings()->trial_lease)));
    return asking.trial() != nullptr;
}

trial_ticket::answer breaker_gate::answer_to(admission& asking) const noexcept
{
    using enum trial_ticket::answer;
    const trial_ticket::answer given = asking.trial()->given;
    if (given == granted)
        asking.phase = asking.trial()->phase;
    if (given == look_again || machine().current() != asking.phase)
        return look_again;
    return given == granted ? granted : refused;
}

[[gnu::noinline]] service_health breaker_gate::apply_options(call_context& call, service_health judged) const
{
    const auto settings = core_->settings();
    if (settings->count_missed_deadlines && call.cut_off() && call.cut_off()->by == cut_off::reason::deadline)
        return service_health::failing;
    if (judged != service_health::failing || call.kind() == ending::success)
        return judged;
    if (settings->healthy_when && settings->healthy_when(call.failure()))
        return service_health::healthy;
    return call.matches(settings->when) ? service_health::failing : service_health::unknown;
}

[[gnu::noinline]] bool breaker_gate::count_with_care(call_context& call, admission& admitted,
                                                     service_health health)
{
    const admission::role part = admitted.part;
    admitted.stop_counting();
    trial_ticket* const trial = admitted.trial();
    // The strand may be too busy to have ended the lease, but the result is the same.
    if (trial && core_->now() >= trial->lease_end)
        machine().end_lease(admitted.phase, trial->lease_end);
    if (part == admission::role::uncounted)
        return true;

    const std::optional<bool> was_slow = slowness_of(call, admitted);
    circuit::fault failure{};
    if (health == service_health::failing) {
        failure = fault_in(call);
        failure.in_window = part == admission::role::counted_running ? &admitted.in_window : nullptr;
    }
    // A slow trial has been counted. A retried one gives its slot back, so that one bad request decides
    // nothing.
    if (trial && (!was_slow || (health != service_health::unknown && !failure.is_repeated)))
        spend(*trial, health == service_health::healthy && was_slow == false);
    if (health == service_health::unknown || (trial && failure.is_repeated))
        return true;
    return machine().record(admitted.phase, health == service_health::failing ? &failure : nullptr, was_slow);
}

// Empty if the call was counted as slow while it ran.
std::optional<bool> breaker_gate::slowness_of(call_context& call, const admission& admitted) const
{
    if (!admitted.rare || !admitted.rare->slow_timer)
        return false;
    if (admitted.rare->slow_timer->stop())
        return std::nullopt;
    return call.service_time().value_or(duration()) >= slower_than_.get();
}

circuit::fault breaker_gate::fault_in(call_context& call) const
{
    const auto settings = core_->settings();
    circuit::fault found{{errc::timed_out, nullptr}};
    if (call.kind() == ending::failure) {
        found.error = {call.code(), call.failure().exception};
        found.retry_after = settings->obeys_retry_after ? call.failure().retry_after : std::nullopt;
    }
    if (settings->share) {
        found.is_repeated = !call.is_first_time(core_.get());
        found.overdue_after = latencies().overdue_after(call.now());
    }
    return found;
}

} // namespace breakwater::detail
