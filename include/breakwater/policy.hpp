#pragma once

#include <breakwater/detail/driver.hpp>
#include <breakwater/detail/misuse.hpp>
#include <breakwater/stage.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace breakwater {

/// Whether a policy may make a call more than once.
enum class repeats : bool { no, yes };

/// What every policy and pipeline is: a cheap handle to shared state, which guards the calls given to it.
///
/// Any number of threads may share one. It must not outlive the context that it was made with.
template <class Result = any_result, repeats Repeats = repeats::yes>
class policy {
public:
    /// A policy of one stage.
    explicit policy(std::shared_ptr<stage> only) : plan_(detail::plan_of(std::move(only))) {}

    // Copies even when moved from, so that no handle is ever empty.
    policy(const policy&) = default;
    policy& operator=(const policy&) = default;
    ~policy() = default;

    /// Guards `call`: a `repeatable_call`, which is copied or moved in, or, for a policy that does not
    /// repeat, a `ready_made_call`. Gives the call's own type and rethrows its exception. Our errors are
    /// thrown as `error`, or come back in the result if that carries errors.
    ///
    /// Cancelling the caller cancels the call, or its wait, and ends in `operation_aborted` once the call has
    /// unwound. A good value is delivered even then.
    template <class Call>
    [[nodiscard]] auto operator()(Call&& call) const
    {
        return guard<false>(std::forward<Call>(call));
    }

    /// The same, with every ending as an `outcome`.
    template <class Call>
    [[nodiscard]] auto operator()(Call&& call, as_outcome_t /*tag*/) const
    {
        return guard<true>(std::forward<Call>(call));
    }

protected:
    explicit policy(detail::shared_plan plan) noexcept : plan_(std::move(plan)) {}

    const detail::shared_plan& plan() const noexcept { return plan_; }

    template <class Stage>
    Stage& only_stage() const noexcept
    {
        return static_cast<Stage&>(*plan_->stages.front());
    }

private:
    template <class>
    friend class pipeline_builder;

    template <bool AsOutcome, class Call>
    auto guard(Call&& call) const
    {
        constexpr auto mistake = detail::find_mistake<Call, Result, Repeats == repeats::yes>();
        if constexpr (mistake != detail::mistake::none) {
            return detail::explain<mistake>();
        } else {
            using plain = std::decay_t<Call>;
            using function = std::conditional_t<ready_made_call<Call>, detail::one_shot<plain>, plain>;
            using awaitable = detail::awaitable_of<function>;
            return detail::drive<AsOutcome, typename awaitable::value_type,
                                 typename awaitable::executor_type>(plan_,
                                                                    function(std::forward<Call>(call)));
        }
    }

    detail::shared_plan plan_;
};

} // namespace breakwater
