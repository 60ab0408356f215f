#pragma once

#include <breakwater/policy.hpp>
#include <breakwater/retry_budget.hpp>

#include <optional>
#include <string_view>

namespace breakwater {

struct hedge_options {
    /// How long an attempt may run before the next starts beside it. Default: 100 ms.
    time_span after = std::chrono::milliseconds(100);

    /// Total attempts, including the first, up to 100. Default: 2.
    count max_attempts = 2;

    /// If set, from 0.5 to 0.999: that quantile of recent latencies replaces `after`, once 100 are known.
    std::optional<double> quantile = {};

    /// Which failures start the next attempt at once. Any other ends the call. Default: all.
    failure_predicate when = {};

    /// What further attempts draw on. Default: the pipeline's budget, or for a lone policy one of its own.
    std::optional<retry_budget> budget = {};

    /// What its events give as their policy. Default: "hedge".
    std::string_view name = "hedge";
};

void list_options(option_visitor& visitor, hedge_options& options);

/// Starts another attempt beside a slow one. The first success wins; the others are cancelled and awaited.
/// The caller's cancellation reaches every attempt, and no more start.
class hedge : public policy<any_result, repeats::yes> {
public:
    using options_type = hedge_options;
    static constexpr std::string_view type_name = "hedge";
    static constexpr bool has_state = true;

    explicit hedge(const executor_arg& executor, const hedge_options& options = {});

    /// Changes every option but the name. The latencies that it has measured stay. So does the budget, unless
    /// `options` names another. Calls in flight keep the old options.
    void update(const hedge_options& options) const;
};

} // namespace breakwater
