#pragma once

#include "scenario.hpp"

#include <vector>

namespace traffic {

/// What became of some requests.
struct tally {
    int offered = 0;
    int served = 0; ///< With the service's own answer, fresh or cached.
    int attempts = 0;
    int attempts_at_first = 0; ///< Those that went to the first replica.
    int queued = 0;            ///< Their first attempt began after a wait,
    int admitted_too_late = 0; ///< and with less time left than nine in ten attempts take.
};

/// Sends a scenario's requests, from the time `from`, through a stack, on virtual time.
class run {
public:
    run(const scenario& drawn, const stack& layers, double from = 0);

    /// The requests that were made in [from, until).
    tally between(double from, double until) const;

private:
    const scenario& drawn_;
    std::vector<tally> requests_;
};

} // namespace traffic
