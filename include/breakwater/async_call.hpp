#pragma once

#include <breakwater/detail/token_launch.hpp>
#include <breakwater/policy.hpp>

#include <utility>

namespace breakwater {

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
    return detail::token::launch<false>(where, guard(std::forward<Call>(call)), std::forward<Token>(token));
}

/// The same, but it completes with one `outcome` for every ending.
template <class Where, class Result, repeats Repeats, class Call, class Token>
auto async_call(Where&& where, const policy<Result, Repeats>& guard, Call&& call, as_outcome_t tag,
                Token&& token)
{
    return detail::token::launch<true>(where, guard(std::forward<Call>(call), tag),
                                       std::forward<Token>(token));
}

/// Either, with options for this call. Throws `std::invalid_argument` at once if one is out of range.
template <class Where, class Result, repeats Repeats, class Call, class Token>
auto async_call(Where&& where, const policy<Result, Repeats>& guard, Call&& call, const call_options& options,
                Token&& token)
{
    return detail::token::launch<false>(where, guard(std::forward<Call>(call), options),
                                        std::forward<Token>(token));
}

template <class Where, class Result, repeats Repeats, class Call, class Token>
auto async_call(Where&& where, const policy<Result, Repeats>& guard, Call&& call, const call_options& options,
                as_outcome_t tag, Token&& token)
{
    return detail::token::launch<true>(where, guard(std::forward<Call>(call), options, tag),
                                       std::forward<Token>(token));
}

} // namespace breakwater
