#pragma once

#include <breakwater/breakwater.hpp>

#include <random>
#include <stdexcept>
#include <string>

namespace simulation {

namespace asio = boost::asio;
namespace bw = breakwater;

/// Every duration is a few ticks, so that deadlines, replies and cancellations often tie.
inline constexpr bw::duration tick = std::chrono::milliseconds(10);

/// Chance from a seed, the same with every standard library.
class dice {
public:
    explicit dice(std::uint64_t seed) : engine_(seed) {}

    int between(int low, int high)
    {
        return low + static_cast<int>(engine_() % static_cast<unsigned>(high - low + 1));
    }
    bool one_in(int chances) { return between(1, chances) == 1; }
    bw::duration ticks(int low, int high) { return between(low, high) * tick; }

private:
    std::mt19937_64 engine_;
};

/// Keeps the first broken invariant. Throwing would not do: the policies would catch it.
struct verdict {
    void require(bool holds, const char* invariant)
    {
        if (!holds && broken.empty())
            broken = invariant;
    }

    std::string broken;
};

} // namespace simulation
