#include "track_record.hpp"

#include <cmath>

namespace breakwater::detail {

// The mean is geometric, so that a few slow calls among many fast ones do not make an endpoint look slow.
void track_record::add_latency(duration took, float weight) noexcept
{
    constexpr std::uint32_t enough_samples = 100;
    constexpr duration shortest = std::chrono::microseconds(100); // differences below this matter to nobody

    const auto sample = static_cast<float>(std::max(took, shortest).count());
    const float before = latency_ > 0 ? latency_.get() : sample;
    const std::uint32_t samples = std::min(samples_ + 1, enough_samples);
    const float share = std::max(weight, 1 / static_cast<float>(samples));
    const float difference = std::log(sample / before);
    const float deviation = std::lerp(deviation_.get(), std::abs(difference), share);

    latency_ = before * std::exp(share * difference);
    deviation_ = deviation;
    scatter_ = 1.35F + deviation;
    doubt_ = 1 + (4 / static_cast<float>(samples));
    samples_ = samples;
}

} // namespace breakwater::detail
