#pragma once

#include "support/live_setting.hpp"

#include <breakwater/time.hpp>

#include <algorithm>
#include <cstdint>

namespace breakwater::detail {

/// How much worse one endpoint does than another, beyond what chance explains.
struct handicap {
    float slowness = 1; ///< A factor on its load.
    float errors = 0;   ///< A share of its attempts.

    explicit operator bool() const noexcept { return slowness > 1 || errors > 0; }
    bool is_severe() const noexcept { return slowness > 4 || errors > 0.15F; }
};

/// Moving averages of one endpoint's latency and errors. Any thread may use it. Threads may lose each
/// other's updates, which does an average no harm.
class track_record {
public:
    /// How much one attempt moves the averages. A probe counts for more, because the averages before it are
    /// old.
    static constexpr float usual_weight = 0.1F;
    static constexpr float probe_weight = 0.5F;

    void add_latency(duration took, float weight) noexcept;

    void add_success(float weight) noexcept
    {
        if (const float errors = error_share_; errors != 0) [[unlikely]]
            error_share_ = errors < 0.001F ? 0 : errors * (1 - weight);
    }

    void add_failure(float weight) noexcept { error_share_ = (error_share_ * (1 - weight)) + weight; }

    /// In nanoseconds; zero while it is not known.
    float latency() const noexcept { return latency_; }
    float error_share() const noexcept { return error_share_; }

    /// The ratio of two endpoints' latencies that chance explains.
    float tolerance_beside(const track_record& other) const noexcept
    {
        // The lesser scatter, because an endpoint that has just slowed down has a great one.
        return std::min(scatter_.get(), other.scatter_.get()) * std::max(doubt_.get(), other.doubt_.get());
    }

    float errors_beyond(const track_record& other) const noexcept
    {
        return std::max(error_share_ - (2 * other.error_share_) - 0.15F, 0.0F);
    }

private:
    live<float> latency_;
    live<float> error_share_;
    live<float> scatter_ = 1.0F; // a factor that grows with the spread of its latencies
    live<float> doubt_ = 1.0F;   // a factor that falls as samples come
    live<float> deviation_;      // of the logarithms
    live<std::uint32_t> samples_;
};

} // namespace breakwater::detail
