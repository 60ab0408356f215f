#pragma once

#include <breakwater/context_handle.hpp>
#include <breakwater/detail/async_event.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/intrusive/list.hpp>

#include <memory>
#include <mutex>
#include <thread>

namespace breakwater::detail {

/// One wait of one coroutine, which the first of a time and any number of wake-ups ends.
/// It does not say which: whoever waits looks at the state that they were waiting on.
class waiter final : private timer_entry,
                     public boost::intrusive::list_base_hook<>,
                     public std::enable_shared_from_this<waiter> {
public:
    /// The waiters of one `group` can be woken together.
    waiter(context_service& home, time_point until, const void* group = nullptr) noexcept
        : home_(home), until_(until), group_(group)
    {
    }

    const void* group() const noexcept { return group_; }

    /// Call it once, and await the event. `executor` must last until then.
    async_event& begin(const asio::any_io_executor& executor);

    /// From any thread, before, during or after the wait. True for the one that ends it.
    bool wake();

    /// Destroys the waiting coroutine.
    void abandon();

private:
    void on_expiry() override;
    void set_timer();
    void post_check();
    void check();
    bool leave();

    context_service& home_;
    time_point until_;
    const void* group_;
    std::mutex mutex_;
    const asio::any_io_executor* executor_ = nullptr; // set while it waits
    bool is_woken_ = false;

    // A context that takes no locks must not be posted to from another thread, so its waiters poll instead.
    std::thread::id only_poster_;
    duration poll_interval_{};

    async_event ended_;
};

/// Waits on the clock of the coroutine's context. Any type of cancellation throws `operation_aborted`.
asio::awaitable<void> sleep(duration length);

/// A context's waiting coroutines. Asio does not know of them, so they are destroyed from here at shutdown.
class waiting_room {
public:
    void add(waiter& parked);
    void remove(waiter& parked);
    void wake_all_of(const void* group);
    void abandon_all();

private:
    std::shared_ptr<waiter> first();

    std::mutex mutex_;
    boost::intrusive::list<waiter, boost::intrusive::constant_time_size<false>> parked_;
};

} // namespace breakwater::detail
