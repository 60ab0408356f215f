#pragma once

#include "context_clock.hpp"
#include "deadline_queue.hpp"
#include "random_source.hpp"
#include "waiter.hpp"

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/execution_context.hpp>

#include <atomic>

namespace breakwater::detail {

/// What the library keeps for each execution context.
class runtime final : public asio::execution_context::service {
public:
    using key_type = runtime;

    explicit runtime(asio::execution_context& context);
    runtime(const runtime&) = delete;
    runtime& operator=(const runtime&) = delete;
    ~runtime() override;

    static runtime& of(asio::execution_context& context);
    static runtime& of(const asio::any_io_executor& executor);

    context_clock& clock() noexcept { return clock_; }
    deadline_queue& deadlines() noexcept { return deadlines_; }
    random_source& random() noexcept { return random_; }
    waiting_room& waiters() noexcept { return waiters_; }

    /// Whether this thread is running `executor`, and that runs its handlers one at a time.
    bool runs_serially(const asio::any_io_executor& executor) noexcept;

    /// Whether this thread is known to be running `executor`.
    bool is_running(const asio::any_io_executor& executor) noexcept;

private:
    void shutdown() override;
    bool is_only_thread() const noexcept;
    bool note_running_thread() noexcept;

    std::atomic<const void*> only_thread_; // null until one is seen; `this` if there may be several
    context_clock clock_;
    deadline_queue deadlines_;
    waiting_room waiters_;
    random_source random_;
};

} // namespace breakwater::detail
