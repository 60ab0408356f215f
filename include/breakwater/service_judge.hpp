#pragma once

#include <breakwater/latency_profile.hpp>

#include <atomic>
#include <cstdint>

namespace breakwater {

/// What one attempt shows about the service.
enum class service_health { unknown, healthy, failing };

/// The one rule for whose fault an ending is. Keep one for each service; any thread may use it.
class service_judge {
public:
    /// Call it on the way in.
    void watch(call_context& call) noexcept { latencies_.sample(call); }

    /// Call it on the way out.
    service_health judge(call_context& call)
    {
        if (call.kind() != ending::success || call.is_late()) [[unlikely]]
            return judge_trouble(call);
        if (call.has_service_time()) [[unlikely]]
            note_success(call);
        return service_health::healthy;
    }

    // The two halves of the rule, for a stage that has the facts from elsewhere.
    void note_success(duration took, time_point now) noexcept;
    service_health judge(const cut_off& attempt, time_point now) noexcept;

    const latency_profile& latencies() const noexcept { return latencies_; }

private:
    void note_success(call_context& call);
    service_health judge_trouble(call_context& call);

    latency_profile latencies_;
    std::atomic<time_point> last_success_ = time_point::min();
    std::atomic<time_point> silent_since_{};
    std::atomic<std::uint32_t> misses_in_a_row_ = 0; // attempts that were cut off after the usual time
    std::atomic<float> usual_misses_ = 0;            // the longest such run lately that ended in a success
};

} // namespace breakwater
