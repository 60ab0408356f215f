#pragma once

#include <breakwater/detail/plan.hpp>
#include <breakwater/options.hpp>
#include <breakwater/retry_budget.hpp>

#include <string_view>

namespace breakwater {

namespace detail {

/// Gives a policy that can have a budget, and names none, `otherwise`.
template <class Options>
Options with_budget(Options options, const retry_budget& otherwise)
{
    if constexpr (requires { options.budget; })
        options.budget = options.budget.value_or(otherwise);
    return options;
}

/// The part of `pipeline_builder` that does not depend on the result type, and so is compiled once.
class plan_builder {
public:
    plan_builder(const executor_arg& executor, std::string_view name);
    plan_builder(const plan_builder& other);
    plan_builder& operator=(const plan_builder& other);
    ~plan_builder();

    const executor_arg& executor() const noexcept { return executor_; }
    std::string_view name() const noexcept { return plan_.name; }

    /// For its retries and hedges that are given none.
    const retry_budget& budget() const noexcept { return budget_; }

    void add(std::shared_ptr<stage> own);
    void add(const shared_source& shared);
    void classify(std::function<error_code(value_view)> test);
    shared_source build() const;

private:
    executor_arg executor_;
    plan plan_;
    retry_budget budget_;
};

} // namespace detail
} // namespace breakwater
