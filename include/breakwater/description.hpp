#pragma once

#include <breakwater/circuit_state.hpp>
#include <breakwater/priority.hpp>
#include <breakwater/time.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace breakwater {

/// What a balancer knows of one endpoint.
struct endpoint_info {
    std::string name;
    circuit_state state = circuit_state::closed; ///< Of its breaker. It is ejected unless that is closed.
    bool is_backup = false;
    bool is_avoided =
        false; ///< It is not ejected, but does so much worse than the others that it gets few calls.
    std::int64_t in_flight = 0;
    duration latency = {};  ///< Typical of its recent attempts; zero if that is not known.
    double error_share = 0; ///< Of its recent attempts.
    std::optional<duration> next_trial_in = {};
};

/// A balancer's endpoints.
struct endpoint_summary {
    std::int64_t serving = 0;
    std::int64_t avoided = 0;
    std::int64_t ejected = 0;
    std::vector<endpoint_info> sickest = {}; ///< Up to 32 endpoints, the sickest first.
};

/// A key whose breaker is open.
struct open_key {
    std::string key; ///< Up to its first 200 bytes.
    std::optional<change_reason> reason = {};
    std::optional<duration> next_trial_in = {};
};

/// One stage's settings and live numbers. Each stage fills in those that it has.
struct stage_info {
    std::string kind = "custom"; ///< Empty leaves the stage out.
    std::string name = {};
    std::string settings = {};
    std::optional<circuit_state> state = {};
    std::optional<change_reason> reason = {}; ///< Why it is in that state.
    std::optional<duration> next_trial_in = {};
    std::optional<std::int64_t> limit = {}; ///< Of permits, entries or keys.
    std::optional<std::int64_t> in_use = {};
    std::optional<std::int64_t> queued = {};
    std::optional<std::int64_t> open_keys = {};
    std::optional<bool> reaches_fleet = {}; ///< Set only for a policy that is in one.
    std::optional<endpoint_summary> endpoints = {};
    std::optional<duration> loop_delay = {}; ///< As a load shedder last measured it.
    std::optional<priority> sheds_up_to =
        {};                    ///< The highest priority that it has refused in the last second.
    bool is_observing = false; ///< A breaker that refuses nothing, whatever its state.
    std::vector<open_key> some_open_keys = {}; ///< Up to 32.
};

/// The most that a call can do, as seen from outside some of its stages.
struct call_bounds {
    duration longest = forever;
    std::int64_t calls = 1;
    bool can_fail = true;
    bool can_be_rejected = true;
    bool can_throw = true;         ///< Even where it cannot otherwise fail, as a fallback function may.
    duration longest_timeout = {}; ///< Of the timeouts inside that have a limit.
    std::string flaw = {};         ///< Set by a stage that can never act, or keeps another from acting.
};

/// A pipeline's stages, outermost first, and its worst case.
struct description {
    std::string name;
    std::vector<stage_info> stages;

    /// For calls that obey cancellation. Waits for a service's `retry_after` hint come on top, within the
    /// timeouts.
    duration worst_case_duration = forever;
    std::int64_t worst_case_calls = 1;
};

/// A line for the pipeline and one for each stage.
std::string to_string(const description& pipeline);

} // namespace breakwater
