#pragma once

#include "mock_service.hpp"
#include "traffic.hpp"

#include <chrono>

namespace shop {

/// The stock service loses one replica, then all three, and then heals.
struct drill_plan {
    fault kind = fault::hang;
    std::chrono::milliseconds healthy{1000};
    std::chrono::milliseconds one_lost{2500};
    std::chrono::milliseconds all_lost{4000};
    std::chrono::milliseconds healed{2500};
};

struct drill_result {
    tally clients;
    tally with_one_lost;
    tally at_the_end;               ///< In the last half second.
    int attempts_with_all_lost = 0; ///< In the last second of the outage.
};

/// Runs the gateway, its services and its clients on real sockets, and prints a timeline.
drill_result run_drill(const drill_plan& plan, bool is_protected);

} // namespace shop
