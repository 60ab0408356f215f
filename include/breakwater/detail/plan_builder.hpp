#pragma once

#include <breakwater/detail/plan.hpp>
#include <breakwater/options.hpp>
#include <breakwater/retry_budget.hpp>

#include <string_view>

namespace breakwater {

struct bulkhead_options;
struct chaos_options;
struct circuit_breaker_options;
struct hedge_options;
struct rate_limiter_options;
struct retry_options;
struct timeout_options;

namespace detail {

/// The part of `pipeline_builder` that does not depend on the result type, and so is compiled once.
class plan_builder {
public:
    plan_builder(const executor_arg& executor, std::string_view name);
    plan_builder(const plan_builder& other);
    plan_builder& operator=(const plan_builder& other);
    ~plan_builder();

    const executor_arg& executor() const noexcept { return executor_; }
    std::string_view name() const noexcept { return plan_.name; }

    void make(time_span limit, const timeout_options& options);
    void make(const retry_options& options);
    void make(const circuit_breaker_options& options);
    void make(const bulkhead_options& options);
    void make(const rate_limiter_options& options);
    void make(const hedge_options& options);
    void make(const chaos_options& options);

    void add(std::shared_ptr<stage> own);
    void add(const shared_source& shared);
    void classify(std::function<error_code(value_view)> test);
    shared_source build() const;

private:
    executor_arg executor_;
    plan plan_;
    retry_budget budget_; // for its retries and hedges that are given none
};

} // namespace detail
} // namespace breakwater
