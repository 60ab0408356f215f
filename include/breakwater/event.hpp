#pragma once

#include <breakwater/circuit_state.hpp>
#include <breakwater/errc.hpp>
#include <breakwater/time.hpp>
#include <breakwater/trace_context.hpp>

#include <cstdint>
#include <exception>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

namespace breakwater {

enum class event_kind {
    state_change,       ///< A breaker changed state; see `change`.
    retry,              ///< An attempt failed with `code`, and another follows after `delay`.
    timeout,            ///< A deadline ended a call.
    overrun,            ///< A good value came after a deadline.
    rejection,          ///< A policy refused a call with `code`.
    would_reject,       ///< A breaker that only observes would have.
    fallback,           ///< A fallback, or a cache's last good value, replaced the failure `code`.
    hedge,              ///< Another attempt began beside the first.
    budget_exhausted,   ///< A retry or hedge was not made, for want of budget.
    stale_result,       ///< A breaker ignored a result, because its state had changed since the call began.
    fleet_joined,       ///< A policy has reached its fleet's store, for the first time or again.
    fleet_lost,         ///< It carries on alone, because of `code`.
    fleet_bad_value,    ///< Something in the store could not be read, and was dropped.
    fleet_disagreement, ///< Another instance gives the policy other options; `exception` has both.
    settings_applied,   ///< The settings file named in `policy` was reloaded.
    settings_refused,   ///< It could not be, because of `exception`.
};

/// How many kinds there are.
inline constexpr std::size_t event_kind_count = static_cast<std::size_t>(event_kind::settings_refused) + 1;

/// Something that a policy did.
struct event {
    event_kind kind = event_kind::state_change;
    time_point at = {};
    std::string pipeline = {};
    std::string policy = {};
    std::string key = {}; ///< For a state change: the key of a keyed policy, or a balancer's endpoint.
    error_code code = {};
    std::exception_ptr exception = {}; ///< What was thrown, if `code` comes from that.
    std::int64_t attempt = 0;          ///< How many attempts the call had made.
    duration delay = {};
    std::optional<state_change> change = {};
    trace_context trace = {};  ///< Of the call, if the event belongs to one.
    bool is_observing = false; ///< For a state change: the breaker only observes, and refuses nothing.
};

/// The enumerator's name.
std::string_view to_string(event_kind kind) noexcept;

/// One line for a log. Control characters in names and error text are escaped.
std::string to_string(const event& happened);
std::ostream& operator<<(std::ostream& out, const event& happened);

} // namespace breakwater
