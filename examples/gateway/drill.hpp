#pragma once

#include "mock_service.hpp"
#include "traffic.hpp"

#include <chrono>

namespace shop {

/// One outage of the stock service, between a healthy spell and a recovery.
struct drill_plan {
    fault kind = fault::hang;
    std::chrono::milliseconds before{1500};
    std::chrono::milliseconds outage{4000};
    std::chrono::milliseconds after{2500};
};

struct drill_result {
    tally clients;
    int reached_while_sick = 0;
    int most_in_flight = 0; ///< Calls to the stock service at one time.
    int sent_while_open = 0;
    int trials = 0;
    int trial_rounds = 0;
    bool has_recovered = false;
};

/// Runs the gateway, its services and its clients on real sockets, and prints a timeline.
drill_result run_drill(const drill_plan& plan, bool is_protected);

} // namespace shop
