#pragma once

#include <breakwater/attempt.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/use_awaitable.hpp>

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

/// A deferred operation as a call. Each attempt launches a copy, if it can be copied.
template <class Operation>
struct launcher {
    explicit launcher(Operation deferred) : operation(std::move(deferred)) {}

    auto operator()()
    {
        if constexpr (std::copy_constructible<Operation>)
            return Operation(operation)(asio::use_awaitable);
        else
            return std::move(operation)(asio::use_awaitable);
    }

    Operation operation;
};

} // namespace breakwater::detail

namespace breakwater {

/// An Asio operation that was given `asio::deferred`. It can be repeated if it can be copied.
template <class Call>
concept deferred_call = boost::asio::is_deferred<std::remove_cvref_t<Call>>::value;

/// Makes a new `asio::awaitable` for each attempt. It may take an `attempt`.
template <class Call>
concept repeatable_call =
    !deferred_call<Call> && detail::is_awaitable<detail::awaitable_of<std::decay_t<Call>>>;

/// An `asio::awaitable` that exists already, and so can run only once.
template <class Call>
concept ready_made_call = detail::is_awaitable<std::remove_cvref_t<Call>>;

namespace detail {

/// Any of the three, as the driver keeps it.
template <class Call, class Plain = std::decay_t<Call>>
using function_for = std::conditional_t<ready_made_call<Call>, one_shot<Plain>,
                                        std::conditional_t<deferred_call<Call>, launcher<Plain>, Plain>>;

} // namespace detail
} // namespace breakwater
