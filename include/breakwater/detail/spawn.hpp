#pragma once

#include <breakwater/detail/asio_internals.hpp>
#include <breakwater/detail/continuation.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <array>
#include <exception>
#include <utility>

namespace breakwater::detail {

/// A scope's filter: what reaches it has been through the caller's filter, or is its own timeout's choice.
struct pass_any_cancellation {
    asio::cancellation_type operator()(asio::cancellation_type type) const noexcept { return type; }

    // Leaves room for a filter of the user's, so that the state's slot, which `scope_membership` goes by,
    // survives a reset.
    std::array<char, uses_asio_internals ? 1 : 128> room{};
};

/// Takes the awaiting coroutine back to its own executor.
template <class Executor>
asio::awaitable<void, Executor> go_home()
{
    return asio::post(asio::use_awaitable_t<Executor>());
}

extern template asio::awaitable<void> go_home();

/// The whole of a spawned thread of execution that runs `task` inside `call`'s scope, if there is one.
template <class Executor>
asio::awaitable<void, Executor> as_thread(as_driver /*tag*/, asio::awaitable<void, Executor> task, walk* call,
                                          bool throws)
{
    co_await asio::this_coro::reset_cancellation_state(pass_any_cancellation());
    thread_view<Executor> thread;
    co_await thread.attach();
    [[maybe_unused]] const auto membership = thread.join(call);
    co_await asio::this_coro::throw_if_cancelled(throws);
    co_await std::move(task);
    // Otherwise older versions of `co_spawn` throw out of `run()` when cancelled on their way to complete.
    co_await asio::this_coro::throw_if_cancelled(false);
}

// Names no executor, so that `co_spawn` passes cancellations straight on instead of queueing a pointer that
// may dangle, and completes where the work ran: on the caller's executor or a strand over it.
template <class Executor>
struct resume_caller {
    using cancellation_slot_type = asio::cancellation_slot;
    cancellation_slot_type get_cancellation_slot() const noexcept { return slot; }

    void operator()(std::exception_ptr exception)
    {
        *thrown = std::move(exception);
        caller.resume();
    }

    basic_continuation<Executor> caller;
    std::exception_ptr* thrown;
    asio::cancellation_slot slot;
};

/// Runs `thread` on `executor`, cancelled through `slot`. Every argument must last until it has ended.
template <class To, class From>
asio::awaitable<void, To> spawn_and_wait(const From& executor, asio::awaitable<void, From>& thread,
                                         asio::cancellation_slot slot, std::exception_ptr& thrown)
{
    return basic_continuation<To>::suspend(
        [&executor, &thread, slot, &thrown](basic_continuation<To> caller) {
            asio::co_spawn(executor, std::move(thread), resume_caller<To>{std::move(caller), &thrown, slot});
        });
}

/// Awaits `task` from a coroutine whose executor type is another.
template <class To, class From>
asio::awaitable<void, To> bridge(From executor, asio::awaitable<void, From> task, walk* call)
{
    const bool throws = co_await asio::this_coro::throw_if_cancelled();
    const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
    asio::awaitable<void, From> thread = as_thread(as_driver(), std::move(task), call, throws);
    std::exception_ptr thrown;
    co_await spawn_and_wait<To>(executor, thread, state.slot(), thrown);
    if (thrown)
        std::rethrow_exception(thrown);
}

} // namespace breakwater::detail
