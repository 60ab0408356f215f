#pragma once

#include "admission.hpp"

#include <breakwater/service_judge.hpp>

namespace breakwater::detail {

/// Lets calls through one circuit and counts their results. A breaker has one gate, and a balancer has one
/// for each endpoint.
class breaker_gate {
public:
    breaker_gate(const asio::any_io_executor& executor, breaker_settings settings);

    breaker_core& core() const noexcept { return *core_; }
    circuit& machine() const noexcept { return core_->machine(); }
    const latency_profile& latencies() const noexcept { return judge_.latencies(); }

    void update(breaker_settings next);

    /// The call goes in, and its result is to count.
    void admit(call_context& call, admission& admitted)
    {
        judge_.watch(call);
        admitted.part = admission::role::counted;
        if (share_window* const window = machine().has_share_rule() ? machine().shares() : nullptr) {
            admitted.in_window = window->begin();
            admitted.part = admission::role::counted_running;
        }
        if (const duration slower_than = slower_than_; slower_than != forever) [[unlikely]] {
            call.measure_service_time();
            admitted.with_extras().slow_timer.emplace(*core_, admitted.phase, call, slower_than);
        }
    }

    /// Asks for a trial slot. If this is true, the call must wait, and then read `answer_to`.
    bool request_trial(call_context& call, admission& asking);
    trial_ticket::answer answer_to(admission& asking) const noexcept;

    /// What the call's ending shows about the service.
    service_health judge(call_context& call, const admission& admitted)
    {
        if (admitted.part == admission::role::uncounted) [[unlikely]]
            return service_health::unknown;
        const service_health judged = judge_.judge(call);
        return call.kind() == ending::success && !call.is_late() ? judged : apply_options(call, judged);
    }

    /// False if the result was stale.
    bool count(call_context& call, admission& admitted, service_health health)
    {
        if (health != service_health::healthy || admitted.rare) [[unlikely]]
            return count_with_care(call, admitted, health);
        admitted.stop_counting();
        return machine().record(admitted.phase, nullptr, false);
    }

private:
    service_health apply_options(call_context& call, service_health judged) const;
    bool count_with_care(call_context& call, admission& admitted, service_health health);
    std::optional<bool> slowness_of(call_context& call, const admission& admitted) const;
    circuit::fault fault_in(call_context& call) const;

    std::shared_ptr<breaker_core> core_;
    live<duration> slower_than_;
    service_judge judge_;
};

} // namespace breakwater::detail
