#pragma once

#include <breakwater/detail/callable.hpp>
#include <breakwater/detail/result_questions.hpp>

#include <concepts>
#include <type_traits>

namespace breakwater {

/// The result type of a policy that guards calls of any type.
struct any_result {
    any_result(const any_result&) = delete;
};

} // namespace breakwater

namespace breakwater::detail {

enum class mistake {
    none,
    not_a_call,
    ready_made,
    named_awaitable,
    not_copyable,
    wrong_type,
    trait_slip,
    options_last,
    not_a_pool,
    not_blocking
};

template <class Awaitable, class Result, class T = Awaitable::value_type>
consteval mistake find_mistake_in_result()
{
    if (has_trait_slip<T>)
        return mistake::trait_slip;
    return std::same_as<Result, any_result> || std::same_as<T, Result> ? mistake::none : mistake::wrong_type;
}

template <class Call, class Result, bool Repeats>
consteval mistake find_mistake()
{
    using plain = std::decay_t<Call>;
    if constexpr (ready_made_call<Call>) {
        if (Repeats)
            return mistake::ready_made;
        if (!std::constructible_from<plain, Call>)
            return mistake::named_awaitable;
        return find_mistake_in_result<plain, Result>();
    } else if constexpr (deferred_call<Call>) {
        if (Repeats && !std::copy_constructible<plain>)
            return mistake::ready_made;
        return find_mistake_in_result<awaitable_of<function_for<Call>>, Result>();
    } else if constexpr (repeatable_call<Call>) {
        if (!std::constructible_from<plain, Call>)
            return mistake::not_copyable;
        return find_mistake_in_result<awaitable_of<plain>, Result>();
    } else {
        return mistake::not_a_call;
    }
}

/// Stands in for the result of a call that does not compile, so that the message below is the only one.
struct no_such_result {
    template <class T>
    operator T() const;
};

template <mistake Found>
asio::awaitable<no_such_result> explain()
{
    static_assert(
        Found != mistake::not_a_call,
        "breakwater: the call must be a callable that returns asio::awaitable<T> and takes nothing or a "
        "breakwater::attempt");
    static_assert(
        Found != mistake::ready_made,
        "breakwater: a ready-made awaitable can run only once, and this policy may repeat the call; pass "
        "a callable that makes one for each attempt: [&] { return f(); }");
    static_assert(Found != mistake::named_awaitable, "breakwater: pass a named awaitable with std::move");
    static_assert(Found != mistake::not_copyable,
                  "breakwater: the call is copied in, and this one cannot be; borrow it with std::ref");
    static_assert(Found != mistake::wrong_type, "breakwater: the call's result type is not the one that the "
                                                "fallback (or cache, or fail_if) is for; make "
                                                "them the same, or name it: fallback<T>(...)");
    static_assert(Found != mistake::options_last, "breakwater: a call's options come before as_outcome");
    static_assert(Found != mistake::not_a_pool, "breakwater: blocking takes the asio::thread_pool itself");
    static_assert(Found != mistake::not_blocking, "breakwater: a blocking function takes nothing or a "
                                                  "std::stop_token, and is not a coroutine");
    refuse_trait_slip<Found == mistake::trait_slip>();
    return {};
}

} // namespace breakwater::detail
