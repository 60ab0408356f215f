#pragma once

#include <cstdint>
#include <string>

namespace simulation {

struct report {
    std::string broken; ///< The first invariant that did not hold, and the stack it was in. Empty if all did.
    int calls = 0;
    int attempts = 0;
};

/// Runs many callers through a random stack against an unreliable service, and then lets the service heal.
report run_scenario(std::uint64_t seed);

} // namespace simulation
