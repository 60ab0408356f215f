#pragma once

#include "scenario.hpp"

#include <array>
#include <string>

namespace traffic {

enum class promise { do_no_harm, protect, stay_useful, recover };

inline constexpr std::array promise_names{"do no harm", "protect", "stay useful", "recover"};

struct finding {
    promise about;
    std::string breach; ///< Empty if the promise held.
};

/// Runs the scenario, and gives a finding for each promise that applies to it.
std::vector<finding> check(const scenario& drawn);

} // namespace traffic
