// The half of a walk that suspends: its waits, and the ways into a cancellation scope. With Asio's internals
// that is in place, if need be after a handover to a strand. Without them, the work is spawned.

#include "handover.hpp"
#include "runtime/runtime.hpp"
#include "scope.hpp"

#include <breakwater/detail/spawn.hpp>
#include <breakwater/detail/walk.hpp>

#include <algorithm>
#include <tuple>

namespace breakwater::detail {

namespace {

asio::awaitable<void> nothing()
{
    co_return;
}

} // namespace

template asio::awaitable<void> go_home();

void walk::signal(asio::cancellation_type type)
{
    // Inside another call the reason is found there: it has either been cancelled or met a deadline.
    if (!parent_)
        gave_up_.store(true, std::memory_order_relaxed);
    if (is_parked_)
        detour_->wait->wake();
    else if (scope_)
        scope_->cancel(type);
}

asio::awaitable<void> walk::perform()
{
    if (position_ == position::waiting)
        return wait();
    if (position_ == position::attempting)
        return in_scope(job_->run(*this), false);
    asio::awaitable<void> task = std::move(detour_->task.value());
    detour_->task.reset();
    return in_scope(std::move(task), detour_->task_forks);
}

asio::awaitable<void> walk::wait()
{
    const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
    const scope::listening to_caller(own_scope(), state.slot());
    const time_point began = now();
    is_parked_ = true;
    co_await detour_->wait->wait();
    is_parked_ = false;
    if (detour_->is_stalled)
        co_return;
    waited_ += runtime().clock().now() - began;
    // Those around it are told properly when it ends, which is too late if it is abandoned.
    for (walk* inner = this; detached_ && inner != detached_; inner = inner->outer())
        inner->outer()->waited_ = std::max(inner->outer()->waited_, waited_);
}

scope& walk::own_scope()
{
    if (!scope_) [[unlikely]]
        scope::make(*this, scope_);
    return *scope_;
}

time_limit* walk::own_limit() const noexcept
{
    return limit_ && limit_->belongs_to(*this) ? limit_ : nullptr;
}

bool walk::is_serial()
{
    return executor_kind_ == executor_kind::strand || runtime().runs_serially(*executor_);
}

[[gnu::flatten]] bool walk::is_away()
{
    return !runtime().is_running(scope_->executor());
}

// A deadline emits the signal from a handler of its own, which must not run beside the call.
bool walk::runs_in_place(bool serial)
{
    return uses_asio_internals && !own_scope().has_own_strand() && (!(serial || own_limit()) || is_serial());
}

const cancellation_setup& walk::open_scope(asio::cancellation_slot from)
{
    time_limit* const limit = own_limit();
    const cancellation_setup& inside = scope_->fresh_setup(caller_throws_ || limit);
    scope_->listen(from);
    scope_->open(limit);
    return inside;
}

// Runs `task` where cancellation and this call's deadlines reach it, on a serial executor if asked.
asio::awaitable<void> walk::in_scope(asio::awaitable<void> task, bool serial)
{
    if (runs_in_place(serial))
        return run_in_place(std::move(task));
    const bool needs_strand = (serial || own_limit()) && !is_serial();
    if (needs_strand && executor_kind_ == executor_kind::fixed) {
        std::ignore = abort(
            "breakwater: this awaitable's executor type cannot hold a strand, so a timeout, hedge or gather "
            "would race; use asio::awaitable<T>, a strand, or an io_context with concurrency hint 1");
        return nothing();
    }
    own_scope().move_to(*executor_, needs_strand);
    return uses_asio_internals ? hand_over(std::move(task)) : spawn(std::move(task));
}

asio::awaitable<void> walk::run_in_place(asio::awaitable<void> task)
{
    thread_view<asio::any_io_executor> thread;
    co_await thread.attach();
    const scope::until_done opened(scope_.get());
    const in_place_scope inside(thread, open_scope(thread.state().slot()));
    co_await std::move(task);
}

asio::awaitable<void> walk::hand_over(asio::awaitable<void> task)
{
    const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
    const scope::listening to_caller(*scope_, state.slot());
    handover work;
    work.start(scope_->executor(), run_in_place(std::move(task)));
    if (!work.has_ended())
        co_await work.end();
    work.rethrow();
}

asio::awaitable<void> walk::spawn(asio::awaitable<void> task)
{
    const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
    const scope::listening to_caller(*scope_, state.slot());
    asio::awaitable<void> whole =
        as_thread(as_driver(), opened(std::move(task)), this, caller_throws_ || own_limit());
    std::exception_ptr thrown;
    co_await spawn_and_wait<asio::any_io_executor>(scope_->executor(), whole, scope_->slot(), thrown);
    if (thrown)
        std::rethrow_exception(thrown);
}

asio::awaitable<void> walk::opened(asio::awaitable<void> task)
{
    const scope::until_done until_done(scope_.get());
    scope_->open(own_limit());
    co_await std::move(task);
}

} // namespace breakwater::detail
