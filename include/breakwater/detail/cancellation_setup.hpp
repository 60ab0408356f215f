#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/cancellation_state.hpp>
#include <boost/asio/this_coro.hpp>

namespace breakwater::detail {

namespace asio = boost::asio;

/// As a coroutine's first parameter, makes it a driver.
struct as_driver {};

class walk;

/// The part of a coroutine's thread of execution that a cancellation scope replaces.
struct cancellation_setup {
    asio::cancellation_slot parent;
    asio::cancellation_state state;
    walk* enclosing = nullptr; ///< The guarded call whose scope this is.
    bool throws = true;
};

} // namespace breakwater::detail
