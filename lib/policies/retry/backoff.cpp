#include "policies/common/bounds.hpp"

#include <breakwater/backoff.hpp>

#include <algorithm>
#include <cmath>

namespace breakwater {
namespace {

// In floating point, which saturates where integers would overflow.
duration scaled(duration base, long double factor)
{
    if (base == duration::zero() || factor == 0)
        return duration::zero();
    return time_span(std::chrono::duration<long double, duration::period>(base) * factor).get();
}

duration full_delay(const constant_backoff& schedule, std::int64_t /*failed*/)
{
    return schedule.delay.get();
}

duration full_delay(const linear_backoff& schedule, std::int64_t failed)
{
    return std::min(scaled(schedule.initial.get(), static_cast<long double>(failed)), schedule.max.get());
}

duration full_delay(const exponential_backoff& schedule, std::int64_t failed)
{
    const double growth = std::pow(schedule.multiplier, static_cast<double>(failed - 1));
    return std::min(scaled(schedule.initial.get(), growth), schedule.max.get());
}

duration full_delay(const custom_backoff& schedule, std::int64_t failed)
{
    return std::clamp(schedule.delay(failed).get(), duration::zero(), schedule.max.get());
}

} // namespace

duration delay_after(const backoff& schedule, std::int64_t failed, double random)
{
    return std::visit(
        [&](const auto& chosen) {
            const duration full = full_delay(chosen, failed);
            return full - scaled(full, static_cast<long double>(chosen.jitter) * (1 - random));
        },
        schedule);
}

duration detail::longest_total_delay(const backoff& schedule, std::int64_t retries)
{
    // A user's function is not called for this: it may count its calls, or be slow.
    if (const auto* custom = std::get_if<custom_backoff>(&schedule))
        return times(retries, custom->max.get());
    const std::int64_t summed = std::min<std::int64_t>(retries, 100);
    duration total = times(retries - summed, delay_after(schedule, std::max<std::int64_t>(retries, 1), 1));
    for (std::int64_t failed = 1; failed <= summed; ++failed)
        total = plus(total, delay_after(schedule, failed, 1));
    return total;
}

} // namespace breakwater
