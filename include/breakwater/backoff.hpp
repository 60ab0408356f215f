#pragma once

#include <breakwater/time.hpp>

#include <cstdint>
#include <functional>
#include <variant>

namespace breakwater {

// Jitter is the share of a delay that chance may take off it, from 0 to 1. It never adds, so `max` holds.

/// The same delay each time.
struct constant_backoff {
    time_span delay = std::chrono::milliseconds(100);
    double jitter = 0;
};

/// `initial`, twice that, three times that, and so on up to `max`.
struct linear_backoff {
    time_span initial = std::chrono::milliseconds(100);
    time_span max = std::chrono::seconds(10);
    double jitter = 0.5;
};

/// `initial`, growing by `multiplier` each time up to `max`.
struct exponential_backoff {
    time_span initial = std::chrono::milliseconds(100);
    time_span max = std::chrono::seconds(10);
    double multiplier = 2;
    double jitter = 0.5;
};

/// Whatever `delay` gives for the number of the attempt that failed, kept between zero and `max`.
struct custom_backoff {
    std::function<time_span(std::int64_t)> delay = {};
    time_span max = forever;
    double jitter = 0;
};

using backoff = std::variant<exponential_backoff, constant_backoff, linear_backoff, custom_backoff>;

/// The delay after attempt number `failed`, counted from 1, given a random number from 0 to 1.
duration delay_after(const backoff& schedule, std::int64_t failed, double random);

} // namespace breakwater
