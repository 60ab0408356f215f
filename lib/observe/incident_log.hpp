#pragma once

#include "traffic_log.hpp"

namespace breakwater::detail {

/// Groups a pipeline's bad calls and open breakers into incidents.
class incident_log {
public:
    /// A call got no real answer. `traffic` has counted it already.
    void note_degraded(time_point at, const traffic_counts& call, const call_error& error,
                       const traffic_log& traffic);
    void note_change(const event& happened, const traffic_log& traffic);

    /// When the latest incident began.
    time_point latest_began() const noexcept
    {
        return incidents_.empty() ? time_point::min() : incidents_.front().began;
    }

    /// Newest first. `has_open_breaker` is as the stages are now: a breaker may go without closing.
    std::vector<incident> list(time_point now, bool has_open_breaker, const traffic_log& traffic);

private:
    bool continues_at(time_point at, const traffic_log& traffic) const noexcept;
    bool was_served_since_trouble(const traffic_log& traffic) const noexcept;
    void begin(time_point at, const call_error& error, const traffic_log& traffic);

    std::vector<incident> incidents_;
    time_point last_trouble_ = time_point::min();
    time_point counted_until_ = time_point::min(); // bad calls until then belong to an incident
    std::int64_t open_breakers_ = 0;
};

} // namespace breakwater::detail
