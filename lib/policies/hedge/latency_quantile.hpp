#pragma once

#include "support/live_setting.hpp"
#include "support/spin_lock.hpp"

#include <breakwater/time.hpp>

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>

namespace breakwater::detail {

/// A quantile of the latest 1,000 latencies, brought up to date after every 100.
class latency_quantile {
public:
    void seek(double quantile) noexcept { quantile_ = quantile; }

    std::optional<duration> get() const noexcept
    {
        const duration known = value_;
        return known == duration::zero() ? std::nullopt : std::optional(known);
    }

    /// Zero until it is known.
    duration median() const noexcept { return median_; }

    void record(duration took)
    {
        std::unique_lock lock(lock_);
        samples_[seen_ % samples_.size()] = took;
        if (++seen_ % step != 0)
            return;
        auto copy = samples_;
        const std::size_t known = std::min(seen_, samples_.size());
        lock.unlock();
        duration* const chosen =
            copy.data() + static_cast<std::size_t>(quantile_ * static_cast<double>(known));
        std::nth_element(copy.data(), chosen, copy.data() + known);
        // Just above it, so that a service whose latency never varies is not hedged on every call.
        value_ = *chosen + duration(1);
        std::nth_element(copy.data(), copy.data() + (known / 2), chosen + 1);
        median_ = copy[known / 2];
    }

private:
    static constexpr std::size_t step = 100;

    live<double> quantile_;
    live<duration> value_;
    live<duration> median_;
    spin_lock lock_;
    std::size_t seen_ = 0;
    std::array<duration, 1000> samples_{};
};

} // namespace breakwater::detail
