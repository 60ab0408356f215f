#include "support/duration_text.hpp"
#include "support/one_line.hpp"

#include <breakwater/event.hpp>

#include <array>
#include <ostream>

namespace breakwater {
namespace {

std::string error_text(const event& happened)
{
    // The store's own words say more than any code.
    const bool prefers_exception = happened.kind == event_kind::fleet_lost && happened.exception;
    return to_string(call_error{prefers_exception ? errc::exception : happened.code, happened.exception});
}

std::string what_happened(const event& happened)
{
    const std::string error = error_text(happened);
    const std::string attempt = "attempt " + std::to_string(happened.attempt);
    const std::string delay = detail::to_text(std::chrono::round<std::chrono::milliseconds>(happened.delay));
    switch (happened.kind) {
    case event_kind::state_change: {
        const state_change change = happened.change.value_or(state_change{});
        return std::string(to_string(change.from)) + " -> " + std::string(to_string(change.to)) + " (" +
               std::string(to_string(change.reason)) + ")";
    }
    case event_kind::retry:
        return attempt + " failed (" + error + "), retrying in " + delay;
    case event_kind::timeout:
        return "timed out";
    case event_kind::overrun:
        return "a value came " + delay + " after the deadline";
    case event_kind::rejection:
        return "refused a call (" + error + ")";
    case event_kind::would_reject:
        return "would have refused a call (" + error + ")";
    case event_kind::fallback:
        return "answered in place of a failure (" + error + ")";
    case event_kind::hedge:
        return "hedged " + attempt;
    case event_kind::budget_exhausted:
        return "no budget for another attempt";
    case event_kind::stale_result:
        return "ignored a result from an earlier state";
    case event_kind::fleet_joined:
        return "joined the fleet";
    case event_kind::fleet_lost:
        return "lost the fleet's store (" + error + "), carrying on alone";
    case event_kind::fleet_bad_value:
        return "dropped a value in the fleet's store that could not be read";
    case event_kind::fleet_disagreement:
        return "another instance has other options (" + error + ")";
    case event_kind::settings_applied:
        return "applied the settings";
    case event_kind::settings_refused:
        return "refused the settings, and kept the old ones (" + error + ")";
    }
    return {};
}

} // namespace

std::string to_string(const call_error& error)
{
    try {
        if (error.exception && error.code == errc::exception)
            std::rethrow_exception(error.exception);
    } catch (const std::exception& thrown) {
        return thrown.what();
    } catch (...) { // NOLINT(bugprone-empty-catch): it has no text, so the code's serves
    }
    return error.code.message();
}

std::string_view to_string(circuit_state state) noexcept
{
    constexpr std::array names{"closed", "open", "half-open"};
    return names[static_cast<std::size_t>(state)];
}

std::string_view to_string(change_reason reason) noexcept
{
    constexpr std::array names{"consecutive failures",
                               "failure rate",
                               "slow-call rate",
                               "the open period ended",
                               "a trial failed",
                               "a trial hung",
                               "the trials succeeded",
                               "forced",
                               "reset",
                               "the fleet decided",
                               "forced for the fleet",
                               "failure share"};
    return names[static_cast<std::size_t>(reason)];
}

std::string_view to_string(event_kind kind) noexcept
{
    constexpr std::array<const char*, event_kind_count> names{"state_change",     "retry",
                                                              "timeout",          "overrun",
                                                              "rejection",        "would_reject",
                                                              "fallback",         "hedge",
                                                              "budget_exhausted", "stale_result",
                                                              "fleet_joined",     "fleet_lost",
                                                              "fleet_bad_value",  "fleet_disagreement",
                                                              "settings_applied", "settings_refused"};
    return names[static_cast<std::size_t>(kind)];
}

std::string to_string(const event& happened)
{
    const std::string key = happened.key.empty() ? "" : "[" + happened.key + "]";
    const std::string pipeline = happened.pipeline.empty() ? "" : happened.pipeline + ": ";
    const std::string_view id = happened.trace.request_id();
    const std::string request = id.empty() ? "" : " [request " + std::string(id) + "]";
    return detail::on_one_line(pipeline + happened.policy + key + ": " + what_happened(happened) +
                               (happened.is_observing ? ", observing only" : "") + request);
}

std::ostream& operator<<(std::ostream& out, const event& happened)
{
    return out << to_string(happened);
}

} // namespace breakwater
