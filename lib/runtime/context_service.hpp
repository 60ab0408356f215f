#pragma once

#include "context_clock.hpp"
#include "deadline_queue.hpp"
#include "random_source.hpp"
#include "strand_pool.hpp"
#include "support/cached_service.hpp"
#include "waiter.hpp"

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/execution_context.hpp>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace breakwater::detail {

/// What the library keeps for each execution context. A `context_handle` may keep it for longer than that.
class context_service : public std::enable_shared_from_this<context_service> {
public:
    explicit context_service(asio::execution_context& context);

    static context_service& of(asio::execution_context& context) { return asio_service::of(context).get(); }

    static context_service& of(const asio::any_io_executor& executor)
    {
        return of(asio::query(executor, asio::execution::context));
    }

    context_clock& clock() noexcept { return clock_; }
    deadline_queue& deadlines() noexcept { return deadlines_; }

    /// The queue for an entry that only the calling thread will set and cancel, while it runs the context. If
    /// the context has no other thread, that queue takes no lock.
    deadline_queue& deadlines_of_call() noexcept
    {
        return is_only_thread() && !clock_.is_virtual() ? unlocked_deadlines_ : deadlines_;
    }

    /// Calls `visit` for each entry of both queues, now or soon, on a thread that may touch the entry.
    /// `visit` runs under the queue's lock, so it should only post.
    void visit_timers(const std::function<void(timer_entry&)>& visit);

    /// Those of the process that have not shut down.
    static std::vector<std::shared_ptr<context_service>> all();

    random_source& random() noexcept { return random_; }
    waiting_room& waiters() noexcept { return waiters_; }

    /// The calling thread's.
    strand_pool& strands();

    /// Whether this thread is running `executor`, and that runs its handlers one at a time.
    bool runs_serially(const asio::any_io_executor& executor) noexcept
    {
        return is_only_thread() || ask_if_serial(executor);
    }

    /// Whether this thread is known to be running `executor`.
    bool is_running(const asio::any_io_executor& executor) noexcept
    {
        return is_only_thread() || ask_if_running(executor);
    }

    bool accepts_posts_from_other_threads() const noexcept
    {
        return threading_.accepts_posts_from_other_threads;
    }

    /// Lets go of everything that must not outlive the context.
    void shut_down();
    bool has_shut_down() const noexcept { return has_shut_down_.load(std::memory_order_relaxed); }

    // Recursive, because a post to a strand that is shutting down destroys the function, and perhaps a
    // handle.
    std::recursive_mutex handles_mutex;
    boost::intrusive::list<handle_executors, boost::intrusive::constant_time_size<false>> handles;

private:
    /// Ties a `context_service` to the life of its context.
    class asio_service final : public cached_service<asio_service> {
    public:
        explicit asio_service(asio::execution_context& context);
        context_service& get() const noexcept { return *shared_; }

    private:
        void shutdown() override;
        void notify_fork(asio::execution_context::fork_event event) override;

        std::shared_ptr<context_service> shared_;
    };

    // Its address also identifies the thread.
    struct last_strand_pool {
        const context_service* owner;
        std::uint64_t generation;
        strand_pool* found;
    };
    static constinit inline thread_local last_strand_pool last{};

    bool is_only_thread() const noexcept { return only_thread_.load(std::memory_order_relaxed) == &last; }
    bool ask_if_serial(const asio::any_io_executor& executor) noexcept;
    bool ask_if_running(const asio::any_io_executor& executor) noexcept;
    bool note_running_thread(const asio::any_io_executor& executor) noexcept;

    context_threading threading_;
    std::atomic<const void*> only_thread_; // null until one is seen; `this` if there may be several
    handle_executors on_only_thread_;      // one of `handles`, once that thread has been seen
    std::atomic<bool> has_shut_down_ = false;
    context_clock clock_;
    deadline_queue deadlines_;
    deadline_queue unlocked_deadlines_;
    waiting_room waiters_;
    random_source random_;
    std::mutex pools_mutex_;
    std::map<std::thread::id, strand_pool> strand_pools_;
};

} // namespace breakwater::detail
