#include "traffic_log.hpp"

#include <cmath>
#include <numeric>

namespace breakwater {

traffic_counts& traffic_counts::operator+=(const traffic_counts& more) noexcept
{
    successes += more.successes;
    fallbacks += more.fallbacks;
    rejections += more.rejections;
    failures += more.failures;
    misuses += more.misuses;
    extra_attempts += more.extra_attempts;
    return *this;
}

namespace detail {

fine_histogram& fine_histogram::operator+=(const fine_histogram& more) noexcept
{
    std::ranges::transform(counts_, more.counts_, counts_.begin(), std::plus());
    return *this;
}

std::optional<latency_percentiles> fine_histogram::percentiles() const noexcept
{
    const auto total = std::accumulate(counts_.begin(), counts_.end(), std::uint64_t{0});
    if (total == 0)
        return std::nullopt;
    return latency_percentiles{quantile(0.5, total), quantile(0.9, total), quantile(0.99, total)};
}

// The middle of the bucket that holds it.
duration fine_histogram::quantile(double share, std::uint64_t total) const noexcept
{
    unsigned bucket = 0;
    for (double seen = counts_[0]; seen < share * static_cast<double>(total);)
        seen += counts_[++bucket];
    const unsigned shift = std::max(bucket / per_doubling, 1U) - 1;
    const double micros = std::ldexp(bucket - (per_doubling * shift) + 0.5, static_cast<int>(shift));
    return std::chrono::round<duration>(std::chrono::duration<double, std::micro>(micros));
}

auto traffic_log::first_since(time_point from) const noexcept
{
    return std::ranges::lower_bound(seconds_, std::chrono::floor<std::chrono::seconds>(from), {},
                                    &traffic_second::began);
}

void traffic_log::add(time_point at, const traffic_counts& more)
{
    const time_point second = std::chrono::floor<std::chrono::seconds>(at);
    auto place = seconds_.end();
    while (place != seconds_.begin() && std::prev(place)->began > second)
        --place;
    if (place != seconds_.begin() && std::prev(place)->began == second)
        std::prev(place)->counts += more;
    else
        seconds_.insert(place, {second, more});
    while (seconds_.front().began < seconds_.back().began - length)
        seconds_.pop_front();
}

void traffic_log::add(time_point at, const fine_histogram& latencies)
{
    if (!latencies_)
        latencies_ = std::make_unique<std::array<latency_period, 2>>();
    const std::int64_t number = period_of(at);
    latency_period& period = (*latencies_)[static_cast<std::size_t>(number) % 2];
    if (period.number < number)
        period = {number, {}};
    if (period.number == number)
        period.counts += latencies;
}

traffic_counts traffic_log::sum_since(time_point from) const noexcept
{
    traffic_counts sum;
    for (auto each = first_since(from); each != seconds_.end(); ++each)
        sum += each->counts;
    return sum;
}

std::vector<traffic_second> traffic_log::since(time_point from) const
{
    return {first_since(from), seconds_.end()};
}

time_point traffic_log::first_degraded_since(time_point from) const noexcept
{
    const auto found = std::find_if(first_since(from), seconds_.end(),
                                    [](const traffic_second& each) { return each.counts.degraded() != 0; });
    return found != seconds_.end() ? found->began : never;
}

std::optional<latency_percentiles> traffic_log::latency(time_point now) const noexcept
{
    fine_histogram recent;
    if (latencies_)
        for (const latency_period& each : *latencies_)
            if (each.number >= period_of(now) - 1)
                recent += each.counts;
    return recent.percentiles();
}

} // namespace detail
} // namespace breakwater
