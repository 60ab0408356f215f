#pragma once

#include <breakwater/breakwater.hpp>

#include <functional>
#include <vector>

namespace drills {

namespace bw = breakwater;

/// A service with so many workers and a first-in, first-out queue. It does not notice callers who give up.
struct conditions {
    int workers = 10;
    bw::duration work = std::chrono::milliseconds(10); ///< Give or take a fifth.
    double slow_share = 0;                             ///< Of replies that take 50 times as long.
    bool is_down = false;                              ///< It fails every call at once.
    bw::duration longest_queue = std::chrono::seconds(2);
};

struct setting {
    int seconds;
    int calls_per_second; ///< Arriving at random.
    std::function<conditions(int second)> service;
};

/// What happened to the calls that began in one second.
struct second {
    int offered = 0;
    int reached = 0;
    int good = 0;
    std::vector<double> latencies_ms; ///< Of those that no policy refused.
};

struct trial {
    /// The seconds in [from, to) as one.
    second over(int from, int to) const;

    std::vector<second> seconds;
    int times_opened = 0;
};

double p99(second span);

/// Runs on virtual time, with the same arrivals for every `protect`.
trial run_trial(const setting& chosen, const std::function<void(bw::pipeline_builder<>&)>& protect);

} // namespace drills
