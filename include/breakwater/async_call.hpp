#pragma once

#include <breakwater/detail/token_launch.hpp>
#include <breakwater/policy.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace breakwater {

namespace detail::token {

/// What a handler or `use_future` makes of an operation.
template <class Started>
concept never_awaited = std::is_void_v<Started> || requires(Started future) { future.wait(); };

template <bool AsOutcome, class Where, class Policy, class Call, class Token, class... Extras>
auto start(Where& where, const Policy& guard, Call&& call, Token&& token, const Extras&... extras)
{
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
    // A policy refuses a temporary lambda here, because GCC 12 destroys it twice inside `co_await`. If the
    // operation cannot be awaited there is no such danger, so pass the lambda on by name.
    constexpr bool by_name = [] {
        if constexpr (repeatable_call<Call> && std::copy_constructible<std::decay_t<Call>>)
            return never_awaited<decltype(launch<AsOutcome>(where, guard(call, extras...),
                                                            std::forward<Token>(token)))>;
        return false;
    }();
#else
    constexpr bool by_name = false;
#endif
    using passed = std::conditional_t<by_name, Call&, Call&&>;
    return launch<AsOutcome>(where, guard(static_cast<passed>(call), extras...), std::forward<Token>(token));
}

} // namespace detail::token

/// Runs `guard(call)` on `where`, an executor or a context, as an Asio operation for any completion token.
///
/// It completes with `(std::exception_ptr, T)`, or for `void` with the exception alone. A `T` that has no
/// default constructor comes as a `std::optional<T>`, which is empty after an exception.
///
/// The handler runs on its associated executor, or else on `where`, and never inside this function. Terminal
/// cancellation through its slot cancels the call; if several threads run the context, `where` must then be a
/// strand. Nothing is borrowed from the arguments.
template <class Where, class Result, repeats Repeats, class Call, class Token>
auto async_call(Where&& where, const policy<Result, Repeats>& guard, Call&& call, Token&& token)
{
    return detail::token::start<false>(where, guard, std::forward<Call>(call), std::forward<Token>(token));
}

/// The same, but it completes with one `outcome` for every ending.
template <class Where, class Result, repeats Repeats, class Call, class Token>
auto async_call(Where&& where, const policy<Result, Repeats>& guard, Call&& call, as_outcome_t tag,
                Token&& token)
{
    return detail::token::start<true>(where, guard, std::forward<Call>(call), std::forward<Token>(token),
                                      tag);
}

/// Either, with options for this call. Throws `std::invalid_argument` at once if one is out of range.
template <class Where, class Result, repeats Repeats, class Call, class Token>
auto async_call(Where&& where, const policy<Result, Repeats>& guard, Call&& call, const call_options& options,
                Token&& token)
{
    return detail::token::start<false>(where, guard, std::forward<Call>(call), std::forward<Token>(token),
                                       options);
}

template <class Where, class Result, repeats Repeats, class Call, class Token>
auto async_call(Where&& where, const policy<Result, Repeats>& guard, Call&& call, const call_options& options,
                as_outcome_t tag, Token&& token)
{
    return detail::token::start<true>(where, guard, std::forward<Call>(call), std::forward<Token>(token),
                                      options, tag);
}

} // namespace breakwater
