#pragma once

#include <breakwater/attempt.hpp>

#include <boost/asio/awaitable.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace breakwater::detail {

namespace asio = boost::asio;

template <class T>
inline constexpr bool is_awaitable = false;

template <class T, class Executor>
inline constexpr bool is_awaitable<asio::awaitable<T, Executor>> = true;

/// Calls `function` with `argument` if it needs one.
template <class Function, class Argument>
    requires std::invocable<Function&> || std::invocable<Function&, const Argument&>
decltype(auto) invoke_with_optional(Function& function, [[maybe_unused]] const Argument& argument)
{
    if constexpr (std::invocable<Function&>)
        return function();
    else
        return function(argument);
}

template <class Function, class Argument>
using result_with_optional =
    decltype(invoke_with_optional(std::declval<Function&>(), std::declval<const Argument&>()));

template <class Call>
using awaitable_of = result_with_optional<Call, attempt>;

/// A ready-made awaitable as a call that is made once.
template <class Awaitable>
struct one_shot {
    explicit one_shot(Awaitable ready) noexcept : awaitable(std::move(ready)) {}
    Awaitable operator()() noexcept { return std::move(awaitable); }

    Awaitable awaitable;
};

} // namespace breakwater::detail

namespace breakwater {

/// Makes a new `asio::awaitable` for each attempt. It may take an `attempt`.
template <class Call>
concept repeatable_call = detail::is_awaitable<detail::awaitable_of<std::decay_t<Call>>>;

/// An `asio::awaitable` that exists already, and so can run only once.
template <class Call>
concept ready_made_call = detail::is_awaitable<std::remove_cvref_t<Call>>;

} // namespace breakwater
