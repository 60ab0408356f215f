#pragma once

#include <breakwater/balancer.hpp>
#include <breakwater/circuit_breaker_options.hpp>
#include <breakwater/pipeline.hpp>
#include <breakwater/retry.hpp>

#include <string_view>

namespace breakwater {

/// The settings of the standard pipeline's policies, from the outside in.
struct standard_pipeline_options {
    /// For the whole call, with its retries. Default: 10 s.
    time_span total_timeout = std::chrono::seconds(10);

    /// Default: three attempts, with exponential backoff and a budget.
    retry_options retry = {};

    // These are the circuit breaker's options of the same names; see `standard_breaker_options`.
    trip_rule trip = failure_share{};
    time_span open_for = std::chrono::seconds(1);
    time_span longest_open_for =
        std::chrono::seconds(10); ///< The period doubles up to this while trials fail.
    count trial_calls = 5;
    failure_predicate when = {};
    failure_predicate healthy_when = {};

    /// The bulkhead's permits. The default only stops a pile-up from using up memory and sockets; set it
    /// lower to protect a service whose capacity you know.
    count max_concurrent = 10'000;

    /// For each attempt. Default: 3 s.
    time_span attempt_timeout = std::chrono::seconds(3);
};

/// The options of the standard pipeline's breaker, for a breaker of your own.
circuit_breaker_options standard_breaker_options(const standard_pipeline_options& options = {});

/// A total timeout, a retry, a circuit breaker, a bulkhead with no queue, and a timeout for each attempt.
pipeline<> standard_pipeline(const executor_arg& executor, std::string_view name,
                             const standard_pipeline_options& options = {});

/// The same with `replicas` in place of the circuit breaker, whose options are then not used.
pipeline<> standard_pipeline(const executor_arg& executor, std::string_view name, const balancer& replicas,
                             const standard_pipeline_options& options = {});

} // namespace breakwater
