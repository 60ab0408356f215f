#pragma once

#include "deadline_queue.hpp"

#include <breakwater/detail/continuation.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/intrusive/list.hpp>

#include <memory>
#include <mutex>

namespace breakwater::detail {

class runtime;

/// One wait of one coroutine, which the first of a time and any number of wake-ups ends.
/// It does not say which: whoever waits looks at the state that they were waiting on.
class waiter final : public alarm,
                     public boost::intrusive::list_base_hook<>,
                     public std::enable_shared_from_this<waiter> {
public:
    /// `executor` must last as long as the waiting coroutine.
    waiter(runtime& home, const asio::any_io_executor& executor, time_point until) noexcept
        : home_(home), executor_(executor), until_(until)
    {
    }

    /// Await it once. It always suspends.
    asio::awaitable<void> wait();

    /// From any thread, before, during or after the wait. True for the one that ends it.
    bool wake();

    /// Like `wake`, but runs the coroutine at once. Call it on the coroutine's executor, during the wait or
    /// after.
    void resume_here() { leave().resume(); }

    /// Destroys the waiting coroutine.
    void abandon() { leave(); }

private:
    void ring() override { wake(); }
    void park(continuation suspended);
    void post_resumption();
    continuation leave();

    runtime& home_;
    const asio::any_io_executor& executor_;
    time_point until_;
    std::mutex mutex_;
    continuation resume_;
    bool woken_ = false;
};

/// A context's waiting coroutines. Asio does not know of them, so they are destroyed from here at shutdown.
class waiting_room {
public:
    void add(waiter& parked);
    void remove(waiter& parked);
    void abandon_all();

private:
    std::shared_ptr<waiter> first();

    std::mutex mutex_;
    boost::intrusive::list<waiter, boost::intrusive::constant_time_size<false>> parked_;
};

} // namespace breakwater::detail
