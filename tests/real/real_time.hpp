#pragma once

#include <breakwater/breakwater.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <doctest/doctest.h>

#include <optional>
#include <ostream>

namespace asio = boost::asio;
namespace bw = breakwater;
using namespace std::chrono_literals;
using asio::awaitable;

inline awaitable<void> pause_for(bw::duration length)
{
    asio::steady_timer timer(co_await asio::this_coro::executor, length);
    co_await timer.async_wait(asio::use_awaitable);
}

inline void must_not_throw(const std::exception_ptr& thrown)
{
    CHECK_NOTHROW(thrown ? std::rethrow_exception(thrown) : void());
}

/// Runs `scenario` to its end, and returns how long the context's `run()` took.
inline bw::duration run_timed(asio::io_context& context, awaitable<void> scenario)
{
    const auto began = bw::clock_type::now();
    asio::co_spawn(context, std::move(scenario), must_not_throw);
    context.restart();
    context.run();
    return bw::clock_type::now() - began;
}

/// Runs a context that has other work only until `task` ends, and throws what that threw.
inline void run_beside_others(asio::io_context& context, awaitable<void> task)
{
    std::optional<std::exception_ptr> ending;
    asio::co_spawn(context, std::move(task), [&](const std::exception_ptr& thrown) { ending = thrown; });
    while (!ending)
        context.run_one();
    if (*ending)
        std::rethrow_exception(*ending);
}
