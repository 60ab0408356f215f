#pragma once

#include <breakwater/failure.hpp>
#include <breakwater/time.hpp>

#include <string_view>

namespace breakwater {

enum class circuit_state {
    closed,    ///< Calls pass.
    open,      ///< Calls are refused.
    half_open, ///< A few trial calls pass.
};

/// Why a breaker changed state.
enum class change_reason {
    consecutive_failures, ///< This trip rule was met,
    failure_rate,         ///< or this,
    slow_call_rate,       ///< or this.
    open_period_over,     ///< It is time for trials.
    trial_failed,         ///< Or was slow, under a slow-call rule.
    trial_lease_expired,  ///< A trial hung.
    trials_succeeded,     ///< Enough of them.
    forced,               ///< By `force_open` or `force_closed`.
    reset,                ///< By `reset`.
    fleet,                ///< By the fleet's quorum or its trials.
    forced_in_fleet,      ///< By `fleet::force_open`.
    failure_share,        ///< The standard trip rule was met.
};

/// What a breaker's listeners are told. An operator's order is told even if the state stays the same.
struct state_change {
    circuit_state from;
    circuit_state to;
    time_point at;
    change_reason reason;
    call_error cause = {}; ///< The error that opened it, if one did.
};

/// "closed", "open" or "half-open".
std::string_view to_string(circuit_state state) noexcept;

/// A few words, such as "a trial failed".
std::string_view to_string(change_reason reason) noexcept;

} // namespace breakwater
