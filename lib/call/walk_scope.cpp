// The half of a walk that suspends: its waits, and the two ways into a cancellation scope.

#include "runtime/runtime.hpp"
#include "scope.hpp"

#include <breakwater/detail/spawn.hpp>
#include <breakwater/detail/walk.hpp>

#include <algorithm>
#include <tuple>

namespace breakwater::detail {

/// Sits in the caller's cancellation slot. Either it or the walk may be destroyed first.
class walk::link {
public:
    explicit link(walk* call) noexcept : call_(call) {}
    link(const link&) = delete;
    link& operator=(const link&) = delete;
    ~link() { call_->listening_to_ = {}; }

    void operator()(asio::cancellation_type type) const { call_->signal(type); }

private:
    walk* call_;
};

class walk::listening {
public:
    listening(walk& call, asio::cancellation_slot from) : call_(call) { call_.listen(from); }
    listening(const listening&) = delete;
    listening& operator=(const listening&) = delete;
    ~listening() { call_.stop_listening(); }

private:
    walk& call_;
};

void walk::listen(asio::cancellation_slot from)
{
    if (from.is_connected()) {
        from.emplace<link>(this);
        listening_to_ = from;
    }
}

void walk::stop_listening() noexcept
{
    if (listening_to_.is_connected())
        asio::cancellation_slot(listening_to_).clear();
}

void walk::signal(asio::cancellation_type type)
{
    // Inside another call the reason is found there: it has either been cancelled or met a deadline.
    if (!parent_)
        gave_up_.store(true, std::memory_order_relaxed);
    if (is_parked_)
        waiter_->wake();
    else if (scope_)
        scope_->cancel(type);
}

asio::awaitable<void> walk::perform()
{
    if (position_ == position::waiting)
        return wait();
    if (position_ == position::attempting)
        return in_scope(job_->run(*this), false);
    asio::awaitable<void> task = std::move(task_.value());
    task_.reset();
    return in_scope(std::move(task), task_forks_);
}

asio::awaitable<void> walk::wait()
{
    const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
    const listening to_caller(*this, state.slot());
    const time_point began = now();
    is_parked_ = true;
    co_await waiter_->wait();
    is_parked_ = false;
    if (is_stalled_)
        co_return;
    waited_ += runtime().clock().now() - began;
    // Those around it are told properly when it ends, which is too late if it is abandoned.
    for (walk* inner = this; detached_ && inner != detached_; inner = inner->outer())
        inner->outer()->waited_ = std::max(inner->outer()->waited_, waited_);
}

scope& walk::own_scope()
{
    if (!scope_) [[unlikely]]
        scope_ = scope::make(*this);
    return *scope_;
}

const asio::any_io_executor& walk::scope_executor() const noexcept
{
    return scope_->home() ? scope_->home() : *executor_;
}

time_limit* walk::own_limit() const noexcept
{
    return limit_ && limit_->belongs_to(*this) ? limit_ : nullptr;
}

bool walk::is_serial()
{
    return executor_kind_ == executor_kind::strand || runtime().runs_serially(*executor_);
}

// A deadline emits the signal from a handler of its own, which must not run beside the call.
bool walk::runs_in_place(bool serial)
{
    return uses_asio_internals && !own_scope().has_own_strand() && (!(serial || own_limit()) || is_serial());
}

void walk::open_in_place(asio::cancellation_slot from)
{
    time_limit* const limit = own_limit();
    in_place_.parent = scope_->slot();
    in_place_.state = scope_->fresh_state();
    in_place_.throws = caller_throws_ || limit;
    listen(from);
    scope_->open(*this, limit);
}

[[gnu::flatten]] void walk::close_in_place(asio::cancellation_slot inner) noexcept
{
    scope_->close();
    stop_listening();
    if (inner.has_handler()) [[unlikely]]
        inner.clear();
}

asio::awaitable<void> walk::in_scope(asio::awaitable<void> task, bool serial)
{
    thread_view<asio::any_io_executor> thread;
    co_await thread.attach();
    if (runs_in_place(serial)) {
        open_in_place(thread.state().slot());
        const in_place_scope<asio::any_io_executor> in_place(*this, thread);
        co_await std::move(task);
        co_return;
    }

    const bool needs_strand = (serial || own_limit()) && !is_serial();
    if (needs_strand && executor_kind_ == executor_kind::fixed) {
        std::ignore = abort(
            "breakwater: this awaitable's executor type cannot hold a strand, so a timeout, hedge or gather "
            "would race; use asio::awaitable<T>, a strand, or an io_context with concurrency hint 1");
        co_return;
    }
    own_scope().spawn_on(*executor_, needs_strand);
    const listening to_caller(*this, thread.state().slot());
    asio::awaitable<void> whole =
        as_thread(as_driver(), opened(std::move(task)), this, caller_throws_ || own_limit());
    std::exception_ptr thrown;
    co_await spawn_and_wait<asio::any_io_executor>(scope_->home(), whole, scope_->slot(), thrown);
    if (thrown)
        std::rethrow_exception(thrown);
}

asio::awaitable<void> walk::opened(asio::awaitable<void> task)
{
    scope_->open(*this, own_limit());
    const std::unique_ptr<scope, scope::closer> until_done(scope_.get());
    co_await std::move(task);
}

} // namespace breakwater::detail
