#pragma once

#include <breakwater/balancer.hpp>
#include <breakwater/bulkhead.hpp>
#include <breakwater/cache.hpp>
#include <breakwater/chaos.hpp>
#include <breakwater/circuit_breaker.hpp>
#include <breakwater/detail/stage_list_builder.hpp>
#include <breakwater/fallback.hpp>
#include <breakwater/hedge.hpp>
#include <breakwater/load_shedder.hpp>
#include <breakwater/pipeline.hpp>
#include <breakwater/rate_limiter.hpp>
#include <breakwater/retry.hpp>
#include <breakwater/timeout.hpp>

#include <concepts>
#include <memory>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace breakwater {

namespace detail {

/// The policies that a settings file may name. Each is a `file_policy`.
using built_in_policies =
    std::tuple<timeout, retry, circuit_breaker, bulkhead, rate_limiter, hedge, chaos, balancer, load_shedder>;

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
    explicit pipeline_builder(const executor_arg& executor, std::string_view name = {})
        : parts_(executor, name)
    {
    }

    pipeline_builder& timeout(const breakwater::timeout& shared) { return add(shared); }
    pipeline_builder& timeout(time_span limit, const timeout_options& options = {})
    {
        return add(breakwater::timeout(parts_.executor(), limit, options));
    }

    pipeline_builder& retry(const breakwater::retry& shared) { return add(shared); }
    pipeline_builder& retry(const retry_options& options = {}) { return make<breakwater::retry>(options); }

    pipeline_builder& circuit_breaker(const breakwater::circuit_breaker& shared) { return add(shared); }
    pipeline_builder& circuit_breaker(const circuit_breaker_options& options = {})
    {
        return make<breakwater::circuit_breaker>(options);
    }

    pipeline_builder& balancer(const breakwater::balancer& shared) { return add(shared); }
    pipeline_builder& balancer(const endpoint_list& endpoints = {}, const balancer_options& options = {})
    {
        return add(breakwater::balancer(parts_.executor(), endpoints, options));
    }

    pipeline_builder& bulkhead(const breakwater::bulkhead& shared) { return add(shared); }
    pipeline_builder& bulkhead(const bulkhead_options& options = {})
    {
        return make<breakwater::bulkhead>(options);
    }

    pipeline_builder& rate_limiter(const breakwater::rate_limiter& shared) { return add(shared); }
    pipeline_builder& rate_limiter(const rate_limiter_options& options = {})
    {
        return make<breakwater::rate_limiter>(options);
    }

    pipeline_builder& load_shedder(const breakwater::load_shedder& shared) { return add(shared); }
    pipeline_builder& load_shedder(const load_shedder_options& options = {})
    {
        return make<breakwater::load_shedder>(options);
    }

    pipeline_builder& hedge(const breakwater::hedge& shared) { return add(shared); }
    pipeline_builder& hedge(const hedge_options& options = {}) { return make<breakwater::hedge>(options); }

    pipeline_builder& chaos(const breakwater::chaos& shared) { return add(shared); }
    pipeline_builder& chaos(const chaos_options& options = {}) { return make<breakwater::chaos>(options); }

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
        return fix<T>(parts_).add(shared);
    }

    /// Fixes the result type, which must be named unless it is fixed already.
    template <class T = Result>
        requires std::copy_constructible<T>
    [[nodiscard]] pipeline_builder<T> cache(const cache_options& options = {}) const
    {
        return cache(breakwater::cache<T>(parts_.executor(), options));
    }

    template <class T>
    [[nodiscard]] pipeline_builder<T> cache(const breakwater::cache<T>& shared) const
    {
        return fix<T>(parts_).add(shared);
    }

    /// Fixes the result type, and has every policy count a value as a failure if `test` gives true or an
    /// error code for it. Where in the list this stands makes no difference.
    template <class T, std::invocable<const T&> Test>
    [[nodiscard]] pipeline_builder<T> fail_if(Test test) const
    {
        detail::stage_list_builder parts = parts_;
        parts.classify([test = std::move(test)](value_view value) -> error_code {
            if (!value.get_if<T>())
                return {};
            if constexpr (std::convertible_to<std::invoke_result_t<Test, const T&>, error_code>)
                return test(*value.get_if<T>());
            else
                return test(*value.get_if<T>()) ? errc::bad_result : error_code();
        });
        return fix<T>(std::move(parts));
    }

    /// Adds a stage of your own.
    pipeline_builder& add(std::shared_ptr<stage> own)
    {
        parts_.add(std::move(own));
        return *this;
    }

    /// Adds any policy that suits the result type, or the present stages of such a pipeline.
    template <class T, repeats Repeats>
        requires std::same_as<T, any_result> || std::same_as<T, Result>
    pipeline_builder& add(const policy<T, Repeats>& shared)
    {
        parts_.add(detail::access::state_of(shared));
        return *this;
    }

    /// Throws `std::invalid_argument`, and says why, if one of the policies could never act.
    /// Pipelines built from one builder share its policies.
    [[nodiscard]] pipeline<Result> build() const
    {
        return detail::access::make<pipeline<Result>>(parts_.build(detail::result_types_of<Result>));
    }

    std::string_view name() const noexcept { return parts_.name(); }

private:
    friend detail::access;

    explicit pipeline_builder(const detail::stage_list_builder& parts) : parts_(parts) {}

    template <class Policy, class Options>
    pipeline_builder& make(const Options& options)
    {
        return add(Policy(parts_.executor(), detail::with_budget(options, parts_.budget())));
    }

    template <class T>
    static pipeline_builder<T> fix(detail::stage_list_builder parts)
    {
        static_assert(
            std::same_as<detail::first_fixed<Result, T>, T>,
            "breakwater: every fallback, cache and fail_if in a pipeline must be for the same result type");
        return detail::access::make<pipeline_builder<T>>(std::move(parts));
    }

    detail::stage_list_builder parts_;
};

} // namespace breakwater
