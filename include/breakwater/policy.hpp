#pragma once

#include <breakwater/call_options.hpp>
#include <breakwater/detail/access.hpp>
#include <breakwater/detail/delivery.hpp>
#include <breakwater/detail/kept_options.hpp>
#include <breakwater/detail/misuse.hpp>
#include <breakwater/stage.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace breakwater {

/// Whether a policy may make a call more than once.
enum class repeats : bool { no, yes };

namespace detail {

template <class Result>
inline constexpr result_types result_types_of =
    std::is_same_v<Result, any_result> ? result_types::any : result_types::one;

// Spelled out, so that asking whether a policy can be called does not set off the messages for misuse.
template <class Result, bool Repeats, bool AsOutcome, class Call>
struct guarded_by : std::type_identity<asio::awaitable<no_such_result>> {};

template <class Result, bool Repeats, bool AsOutcome, class Call>
    requires(find_mistake<Call, Result, Repeats>() == mistake::none)
struct guarded_by<Result, Repeats, AsOutcome, Call> {
    using call = awaitable_of<function_for<Call>>;
    using type =
        asio::awaitable<delivered<AsOutcome, typename call::value_type>, typename call::executor_type>;
};

} // namespace detail

/// What every policy and pipeline is: a cheap handle to shared state, which guards the calls given to it.
///
/// Any number of threads may share one. It must not outlive the context that it was made with.
template <class Result = any_result, repeats Repeats = repeats::yes>
class policy {
    template <bool AsOutcome, class Call>
    using guarded = detail::guarded_by<Result, Repeats == repeats::yes, AsOutcome, Call>::type;

public:
    /// A policy of one stage.
    explicit policy(std::shared_ptr<stage> only) : policy(std::vector{std::move(only)}) {}

    /// A policy of several stages, outermost first.
    explicit policy(const std::vector<std::shared_ptr<stage>>& stages)
        : state_(detail::make_state(stages, detail::result_types_of<Result>))
    {
    }

    // Copies even when moved from, so that no handle is ever empty.
    policy(const policy&) = default;
    policy& operator=(const policy&) = default;
    ~policy() = default;

    /// Guards `call`: a `repeatable_call` or `deferred_call`, which is copied or moved in, or, for a policy
    /// that does not repeat, a `ready_made_call`. Gives the call's own type and rethrows its exception. Our
    /// errors are thrown as `error`, or come back in the result if that carries errors.
    ///
    /// Cancelling the caller cancels the call, or its wait, and ends in `operation_aborted` once the call has
    /// unwound. A good value is delivered even then.
    template <class Call>
    [[nodiscard]] guarded<false, Call> operator()(Call&& call) const
    {
        return guard<false>(std::forward<Call>(call), detail::no_options());
    }

    /// The same, with every ending as an `outcome`.
    template <class Call>
    [[nodiscard]] guarded<true, Call> operator()(Call&& call, as_outcome_t /*tag*/) const
    {
        return guard<true>(std::forward<Call>(call), detail::no_options());
    }

    /// Either, with options for this call. Throws `std::invalid_argument` at once if one is out of range.
    template <class Call>
    [[nodiscard]] guarded<false, Call> operator()(Call&& call, const call_options& options) const
    {
        return guard<false>(std::forward<Call>(call), detail::kept_options(options));
    }

    template <class Call>
    [[nodiscard]] guarded<true, Call> operator()(Call&& call, const call_options& options,
                                                 as_outcome_t /*tag*/) const
    {
        return guard<true>(std::forward<Call>(call), detail::kept_options(options));
    }

    /// Only explains that the arguments are in the wrong order.
    template <class Call, auto Mistake = detail::mistake::options_last>
    auto operator()(const Call& /*call*/, as_outcome_t /*tag*/, const call_options& /*options*/) const
    {
        return detail::explain<Mistake>();
    }

    /// Its stages with their live numbers, its worst-case duration and its worst-case number of calls.
    description describe() const { return detail::current_stages(*state_)->describe(); }

    /// Its stages, outermost first.
    std::vector<std::shared_ptr<stage>> stages() const { return detail::current_stages(*state_)->stages; }

protected:
    explicit policy(detail::shared_state state) noexcept : state_(std::move(state)) {}

    template <class Stage>
    Stage& only_stage() const noexcept
    {
        return static_cast<Stage&>(detail::first_stage(*state_));
    }

private:
    friend detail::access;

    template <bool AsOutcome, class Call, class Options>
    guarded<AsOutcome, Call> guard(Call&& call, Options options) const
    {
        constexpr auto mistake = detail::find_mistake<Call, Result, Repeats == repeats::yes>();
        if constexpr (mistake != detail::mistake::none) {
            return detail::explain<mistake>();
        } else {
            using function = detail::function_for<Call>;
            using awaitable = detail::awaitable_of<function>;
            using host = detail::root_call<AsOutcome, typename awaitable::value_type,
                                           typename awaitable::executor_type>;
            return detail::drive<host>(detail::as_driver(), detail::pin_stages(*state_),
                                       function(std::forward<Call>(call)), std::move(options));
        }
    }

    detail::shared_state state_;
};

} // namespace breakwater
