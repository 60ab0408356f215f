#pragma once

#include <breakwater/bulkhead.hpp>
#include <breakwater/circuit_breaker.hpp>
#include <breakwater/fallback.hpp>
#include <breakwater/pipeline.hpp>
#include <breakwater/retry.hpp>
#include <breakwater/timeout.hpp>

#include <concepts>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

namespace breakwater {

namespace detail {

template <class First, class Second>
using first_fixed = std::conditional_t<std::same_as<First, any_result>, Second, First>;

} // namespace detail

/// Stacks policies, outermost first. Given options, each method makes a new policy; given a policy, it shares
/// it.
///
/// The methods that fix the result type return a new builder. The others change this one.
template <class Result = any_result>
class pipeline_builder {
public:
    explicit pipeline_builder(executor_arg executor, std::string_view name = {})
        : executor_(std::move(executor))
    {
        plan_.name = name;
    }

    pipeline_builder& timeout(const breakwater::timeout& shared) { return add(shared); }
    pipeline_builder& timeout(time_span limit, const timeout_options& options = {})
    {
        return add(breakwater::timeout(executor_, limit, options));
    }

    pipeline_builder& retry(const breakwater::retry& shared) { return add(shared); }
    pipeline_builder& retry(retry_options options = {})
    {
        return add(breakwater::retry(executor_, std::move(options)));
    }

    pipeline_builder& circuit_breaker(const breakwater::circuit_breaker& shared) { return add(shared); }
    pipeline_builder& circuit_breaker(circuit_breaker_options options = {})
    {
        return add(breakwater::circuit_breaker(executor_, std::move(options)));
    }

    pipeline_builder& bulkhead(const breakwater::bulkhead& shared) { return add(shared); }
    pipeline_builder& bulkhead(const bulkhead_options& options = {})
    {
        return add(breakwater::bulkhead(executor_, options));
    }

    /// Fixes the result type: `T` if it is named, or else what `source` gives.
    template <class T = Result, class Source>
    [[nodiscard]] auto fallback(Source source, fallback_options options = {}) const
    {
        using fixed = detail::first_fixed<T, detail::fallback_result_t<Source>>;
        return fallback(breakwater::fallback<fixed>(std::move(source), std::move(options)));
    }

    template <class T>
    [[nodiscard]] pipeline_builder<T> fallback(const breakwater::fallback<T>& shared) const
    {
        pipeline_builder<T> fixed = fix<T>();
        fixed.append(*shared.plan());
        return fixed;
    }

    /// Fixes the result type, and has every policy count a value as a failure if `test` gives true or an
    /// error code for it. Where in the list this stands makes no difference.
    template <class T, std::invocable<const T&> Test>
    [[nodiscard]] pipeline_builder<T> fail_if(Test test) const
    {
        pipeline_builder<T> fixed = fix<T>();
        fixed.plan_.classify = [test = std::move(test),
                                earlier = plan_.classify](value_view value) -> error_code {
            if (const error_code code = earlier ? earlier(value) : error_code())
                return code;
            if constexpr (std::convertible_to<std::invoke_result_t<Test, const T&>, error_code>)
                return test(*value.get_if<T>());
            else
                return test(*value.get_if<T>()) ? errc::bad_result : error_code();
        };
        return fixed;
    }

    /// Adds a stage of your own.
    pipeline_builder& add(std::shared_ptr<stage> own)
    {
        plan_.add(std::move(own));
        return *this;
    }

    /// Adds any policy that guards calls of every type, or all the stages of such a pipeline.
    template <repeats Repeats>
    pipeline_builder& add(const policy<any_result, Repeats>& shared)
    {
        return append(*shared.plan());
    }

    /// Pipelines built from one builder share its policies.
    [[nodiscard]] pipeline<Result> build() const
    {
        return pipeline<Result>(std::make_shared<const detail::plan>(plan_));
    }

private:
    template <class>
    friend class pipeline_builder;

    pipeline_builder& append(const detail::plan& inner)
    {
        for (const auto& each : inner.stages)
            plan_.add(each);
        return *this;
    }

    template <class T>
    pipeline_builder<T> fix() const
    {
        static_assert(
            std::same_as<detail::first_fixed<Result, T>, T>,
            "breakwater: every fallback and fail_if in a pipeline must be for the same result type");
        pipeline_builder<T> fixed(executor_);
        fixed.plan_ = plan_;
        return fixed;
    }

    executor_arg executor_;
    detail::plan plan_;
};

} // namespace breakwater
