#pragma once

#include <breakwater/history.hpp>

#include <boost/container/deque.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>

namespace breakwater::detail {

/// Counts of latencies, in eight buckets for each doubling from a microsecond to over an hour.
class fine_histogram {
public:
    void add(duration took) noexcept
    {
        const auto micros = static_cast<std::uint32_t>(
            std::clamp<std::int64_t>(took / std::chrono::microseconds(1), 0, UINT32_MAX));
        const unsigned shift = std::max(static_cast<unsigned>(std::bit_width(micros)), 4U) - 4;
        ++counts_[(per_doubling * shift) + (micros >> shift)];
    }

    fine_histogram& operator+=(const fine_histogram& more) noexcept;

    /// Empty if nothing was counted.
    std::optional<latency_percentiles> percentiles() const noexcept;

private:
    static constexpr unsigned per_doubling = 8;

    duration quantile(double share, std::uint64_t total) const noexcept;

    std::array<std::uint32_t, std::size_t{30} * per_doubling> counts_{};
};

/// A pipeline's last 15 minutes, second by second. It has no timer, and takes memory only as calls come.
class traffic_log {
public:
    /// `at` may be a little earlier than the last.
    void add(time_point at, const traffic_counts& more);
    void add(time_point at, const fine_histogram& latencies);

    traffic_counts sum_since(time_point from) const noexcept;
    std::vector<traffic_second> since(time_point from) const;

    /// The start of the first second since `from` in which a call got no real answer, or `never`.
    time_point first_degraded_since(time_point from) const noexcept;
    std::optional<latency_percentiles> latency(time_point now) const noexcept;

    static constexpr duration length = std::chrono::minutes(15);

private:
    struct latency_period {
        std::int64_t number = -2;
        fine_histogram counts;
    };

    static std::int64_t period_of(time_point at) noexcept
    {
        return at.time_since_epoch() / std::chrono::seconds(5);
    }
    auto first_since(time_point from) const noexcept;

    boost::container::deque<traffic_second> seconds_;
    std::unique_ptr<std::array<latency_period, 2>> latencies_;
};

} // namespace breakwater::detail
