#pragma once

#include <breakwater/time.hpp>

#include <string_view>

namespace breakwater {

enum class circuit_state {
    closed,    ///< Calls pass.
    open,      ///< Calls are refused.
    half_open, ///< A few trial calls pass.
};

enum class change_reason {
    consecutive_failures,
    failure_rate,
    slow_call_rate,
    open_period_over,
    trial_failed,
    trial_lease_expired,
    trials_succeeded,
    forced,
    reset,
    fleet,
    forced_in_fleet,
};

struct state_change {
    circuit_state from;
    circuit_state to;
    time_point at;
    change_reason reason;
};

/// "closed", "open" or "half-open".
std::string_view to_string(circuit_state state) noexcept;

/// A few words, such as "a trial failed".
std::string_view to_string(change_reason reason) noexcept;

} // namespace breakwater
