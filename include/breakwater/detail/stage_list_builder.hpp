#pragma once

#include <breakwater/detail/stage_list.hpp>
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
class stage_list_builder {
public:
    stage_list_builder(const executor_arg& executor, std::string_view name);
    stage_list_builder(const stage_list_builder& other);
    stage_list_builder& operator=(const stage_list_builder& other);
    ~stage_list_builder();

    const executor_arg& executor() const noexcept { return executor_; }
    std::string_view name() const noexcept { return stages_.name; }

    /// For its retries and hedges that are given none.
    const retry_budget& budget() const noexcept { return budget_; }

    void add(std::shared_ptr<stage> own);
    void add(const shared_state& shared);
    void classify(std::function<error_code(value_view)> test);
    shared_state build(result_types accepted) const;

private:
    executor_arg executor_;
    stage_list stages_;
    retry_budget budget_;
};

} // namespace detail
} // namespace breakwater
