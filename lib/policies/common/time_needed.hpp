#pragma once

#include <breakwater/latency_profile.hpp>

namespace breakwater::detail {

/// How much time a call must have left when it leaves a queue, so that it is worth running.
class time_needed {
public:
    void watch(call_context& call) noexcept { latencies_.sample(call); }

    void learn_from(call_context& call)
    {
        if (call.kind() == ending::success) {
            if (const auto took = call.service_time())
                latencies_.record(*took, call.now());
        } else if (const cut_off* attempt = call.cut_off();
                   attempt && !attempt->loop_was_stalled &&
                   attempt->service_time >= latencies_.quantile(0.5) / 5 * 3) {
            // It needed more than it had. Without these samples, the estimate would shrink with each call
            // that it admitted too late.
            latencies_.record(attempt->service_time * 3 / 2, call.now());
        }
    }

    /// A call must leave the queue before this.
    time_point latest_start(const call_context& call) const noexcept
    {
        // One or two calls may have been unusual.
        const bool is_known = call.deadline() != never && latencies_.size() >= 3;
        return is_known ? call.deadline() - latencies_.quantile(0.9) : call.deadline();
    }

    duration mean() const noexcept { return latencies_.mean(); }

private:
    latency_profile latencies_;
};

} // namespace breakwater::detail
