#pragma once

#include <cstdint>
#include <mutex>
#include <random>

namespace breakwater::detail {

class random_source {
public:
    /// A number in [0, 1). Made from the engine's bits, which, unlike the distributions, are the same
    /// everywhere.
    double next()
    {
        const std::lock_guard lock(mutex_);
        return static_cast<double>(engine_() >> 11U) * 0x1p-53;
    }

    void seed(std::uint64_t value)
    {
        const std::lock_guard lock(mutex_);
        engine_.seed(value);
        is_seeded_ = true;
    }

    /// Gives a forked process numbers of its own, unless a test has chosen them.
    void diverge()
    {
        if (!is_seeded_)
            engine_.seed(std::random_device()());
    }

private:
    std::mutex mutex_;
    std::mt19937_64 engine_{std::random_device()()};
    bool is_seeded_ = false;
};

} // namespace breakwater::detail
