#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/cancellation_state.hpp>
#include <boost/asio/this_coro.hpp>

namespace breakwater::detail {

namespace asio = boost::asio;

/// As a coroutine's first parameter, gives it a `driver_promise`.
struct as_driver {};

struct execution;

/// How a `cancel_scope` wants the coroutine inside it to be cancelled.
struct cancellation_setup {
    asio::cancellation_slot parent;
    asio::cancellation_state state;
    bool throws = true;

    /// Set by `scoped_work`: the coroutine's state, which differs from `state` once the coroutine resets it.
    const asio::cancellation_state* current = nullptr;
};

} // namespace breakwater::detail
