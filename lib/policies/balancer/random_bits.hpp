#pragma once

#include <cstdint>
#include <limits>

namespace breakwater::detail {

/// SplitMix64. Its state is one word, and it also serves to spread a hash.
class random_bits {
public:
    using result_type = std::uint64_t;
    static constexpr result_type min() noexcept { return 0; }
    static constexpr result_type max() noexcept { return std::numeric_limits<result_type>::max(); }

    explicit random_bits(std::uint64_t seed = 0) noexcept : state_(seed) {}

    result_type operator()() noexcept
    {
        std::uint64_t bits = state_ += 0x9e37'79b9'7f4a'7c15U;
        bits = (bits ^ (bits >> 30U)) * 0xbf58'476d'1ce4'e5b9U;
        bits = (bits ^ (bits >> 27U)) * 0x94d0'49bb'1331'11ebU;
        return bits ^ (bits >> 31U);
    }

    /// In [0, `bound`), for a `bound` below 2^32.
    std::size_t below(std::size_t bound) noexcept { return (((*this)() >> 32U) * bound) >> 32U; }

    /// In [0, 1).
    float unit() noexcept { return static_cast<float>((*this)() >> 40U) * 0x1p-24F; }

private:
    std::uint64_t state_;
};

} // namespace breakwater::detail
