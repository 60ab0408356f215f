#pragma once

#include <breakwater/backoff.hpp>
#include <breakwater/circuit_breaker_options.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace breakwater::detail {

struct rate_settings {
    double threshold;
    std::int64_t window_calls; ///< Zero for a time window.
    duration window_length;
    std::int64_t minimum_calls;
};

/// A breaker's options, checked.
struct breaker_settings {
    explicit breaker_settings(const circuit_breaker_options& options);

    std::string summary() const;

    /// Under a `failure_share` rule the majority of trials decides. Otherwise all must succeed.
    std::int64_t successes_to_close() const noexcept { return share ? (trial_calls / 2) + 1 : trial_calls; }
    std::int64_t failures_to_reopen() const noexcept { return trial_calls - successes_to_close() + 1; }

    std::int64_t consecutive_failures = 0; ///< Zero if there is no such rule.
    std::optional<rate_settings> failure_rate;
    std::optional<rate_settings> slow_call_rate;
    std::optional<failure_share> share;
    duration slower_than = forever;
    exponential_backoff open_periods;
    std::int64_t trial_calls;
    duration trial_lease;
    std::int64_t max_waiting;
    duration ramp_up;
    bool observe_only;
    bool count_missed_deadlines;
    bool obeys_retry_after;
    failure_predicate when;
    failure_predicate healthy_when;
};

} // namespace breakwater::detail
