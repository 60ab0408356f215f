#include <breakwater/latency_profile.hpp>

#include <algorithm>
#include <limits>

namespace breakwater {
namespace {

using namespace std::chrono_literals;
using std::chrono::microseconds;

// The current step and the four before it cover at least 10 s.
constexpr duration step_length = 2500ms;

std::uint32_t step_of(time_point moment) noexcept
{
    return static_cast<std::uint32_t>(moment.time_since_epoch() / step_length);
}

} // namespace

void latency_profile::record(duration took, time_point now) noexcept
{
    constexpr microseconds longest(std::numeric_limits<std::uint32_t>::max());
    const auto length = static_cast<std::uint32_t>(
        std::chrono::ceil<microseconds>(std::clamp<duration>(took, {}, longest)).count());
    microseconds_[recorded_.fetch_add(1, std::memory_order_relaxed) % capacity].store(
        length, std::memory_order_relaxed);

    // A later step is a larger number, so it replaces an old one as a slower attempt does.
    const std::uint64_t packed = (std::uint64_t{step_of(now)} << 32U) | length;
    if (auto& slowest = slowest_[step_of(now) % slowest_.size()];
        packed > slowest.load(std::memory_order_relaxed))
        slowest.store(packed, std::memory_order_relaxed);
}

std::uint32_t latency_profile::size() const noexcept
{
    return static_cast<std::uint32_t>(
        std::min<std::uint64_t>(recorded_.load(std::memory_order_relaxed), capacity));
}

duration latency_profile::quantile(double share) const noexcept
{
    const std::uint32_t known = size();
    if (known == 0)
        return {};
    std::array<std::uint32_t, capacity> sorted{};
    for (std::uint32_t i = 0; i < known; ++i)
        sorted[i] = microseconds_[i].load(std::memory_order_relaxed);
    std::uint32_t* const chosen =
        sorted.data() + std::min(static_cast<std::uint32_t>(share * known), known - 1);
    std::nth_element(sorted.data(), chosen, sorted.data() + known);
    return microseconds(*chosen);
}

duration latency_profile::mean() const noexcept
{
    const std::uint32_t known = size();
    duration total{};
    for (std::uint32_t i = 0; i < known; ++i)
        total += microseconds(microseconds_[i].load(std::memory_order_relaxed));
    return total / std::max(known, 1U);
}

duration latency_profile::overdue_after(time_point now) const noexcept
{
    duration limit = is_known() ? quantile(0.9) * 3 / 2 : duration(1s);
    for (const auto& each : slowest_) {
        const std::uint64_t packed = each.load(std::memory_order_relaxed);
        if (step_of(now) - static_cast<std::uint32_t>(packed >> 32U) < slowest_.size())
            limit = std::max<duration>(limit, microseconds(static_cast<std::uint32_t>(packed)));
    }
    return limit;
}

} // namespace breakwater
