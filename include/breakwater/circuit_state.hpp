#pragma once

#include <breakwater/time.hpp>

#include <string_view>

namespace breakwater {

enum class circuit_state {
    closed,    ///< Calls pass.
    open,      ///< Calls are refused.
    half_open, ///< A few trial calls pass.
};

/// "closed", "open" or "half-open".
constexpr std::string_view to_string(circuit_state state) noexcept
{
    if (state == circuit_state::half_open)
        return "half-open";
    return state == circuit_state::open ? "open" : "closed";
}

struct state_change {
    circuit_state from;
    circuit_state to;
    time_point at;
};

} // namespace breakwater
