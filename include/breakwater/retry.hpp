#pragma once

#include <breakwater/backoff.hpp>
#include <breakwater/policy.hpp>
#include <breakwater/retry_budget.hpp>

#include <optional>
#include <string_view>

namespace breakwater {

struct retry_options {
    /// Total attempts, including the first. Default: 3.
    count max_attempts = 3;

    /// The delay before each retry. Default: exponential from 100 ms to 10 s, with jitter.
    breakwater::backoff backoff = exponential_backoff{};

    /// Which failures to retry. Default: all. Permanent ones and rejections are not retried, whatever it
    /// says.
    failure_predicate when = {};

    /// What retries draw on. Default: the pipeline's budget, or for a lone policy one of its own.
    std::optional<retry_budget> budget = {};

    /// The longest `retry_after` hint that is waited for; on a longer one it gives up. Default: 60 s.
    time_span max_retry_after = std::chrono::seconds(60);

    /// What its events give as their policy. Default: "retry".
    std::string_view name = "retry";

    /// Which rejections to retry, such as `errc::bulkhead_full`, no sooner than their `retry_after`. These
    /// retries need no budget, because the service saw nothing of the attempt before. Default: none.
    failure_predicate when_rejected = {};
};

void list_options(option_visitor& visitor, retry_options& options);

/// Makes a failed call again. Gives up with the last failure rather than sleep past a deadline.
/// Cancellation ends a backoff at once, and is never retried.
class retry : public policy<any_result, repeats::yes> {
public:
    using options_type = retry_options;
    static constexpr std::string_view type_name = "retry";
    static constexpr bool has_state = false;

    explicit retry(const executor_arg& executor, const retry_options& options = {});

    /// Changes every option but `name` and `budget`; a budget has an `update` of its own. Calls in flight use
    /// the new options from their next failure.
    void update(const retry_options& options) const;
};

} // namespace breakwater
