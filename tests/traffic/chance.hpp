#pragma once

#include <breakwater/time.hpp>

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numbers>

namespace traffic {

namespace bw = breakwater;

/// SplitMix64. It is cheap to seed, so each attempt has numbers of its own, and meets the same fate in every
/// run of a scenario.
class chance {
public:
    chance(std::initializer_list<std::uint64_t> seeds) noexcept
    {
        for (const std::uint64_t each : seeds)
            state_ = next() ^ each;
    }

    /// In [0, 1).
    double unit() noexcept { return static_cast<double>(next() >> 11U) * 0x1p-53; }

    bool happens(double probability) noexcept { return unit() < probability; }
    double between(double low, double high) noexcept { return low + ((high - low) * unit()); }
    double log_between(double low, double high) noexcept { return low * std::pow(high / low, unit()); }
    double exponential() noexcept { return -std::log(1 - unit()); }

    double normal() noexcept
    {
        const double radius = std::sqrt(2 * exponential());
        return radius * std::cos(2 * std::numbers::pi * unit());
    }

    template <class T>
    T one_of(std::initializer_list<T> choices) noexcept
    {
        return choices.begin()[next() % choices.size()];
    }

private:
    std::uint64_t next() noexcept
    {
        std::uint64_t bits = state_ += 0x9e37'79b9'7f4a'7c15U;
        bits = (bits ^ (bits >> 30U)) * 0xbf58'476d'1ce4'e5b9U;
        bits = (bits ^ (bits >> 27U)) * 0x94d0'49bb'1331'11ebU;
        return bits ^ (bits >> 31U);
    }

    std::uint64_t state_ = 0;
};

/// The simulation reckons in seconds.
inline bw::duration from_seconds(double seconds)
{
    return std::chrono::round<bw::duration>(std::chrono::duration<double>(seconds));
}

inline double to_seconds(bw::duration length)
{
    return std::chrono::duration<double>(length).count();
}

} // namespace traffic
