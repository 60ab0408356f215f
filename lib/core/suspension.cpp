#include "suspension.hpp"

#include "call_tree.hpp"
#include "cancel_scope.hpp"
#include "drain.hpp"
#include "runtime/context_service.hpp"

#include <breakwater/detail/driver.hpp>

#include <stdexcept>

namespace breakwater {
namespace detail {

template asio::awaitable<void> return_to_executor();
template asio::awaitable<void> async_event::wait();

namespace {

asio::awaitable<void> run_in_scope(as_driver /*tag*/, execution* call, asio::awaitable<void> coroutine,
                                   cancellation_setup* scope)
{
    thread_view<asio::any_io_executor> thread;
    co_await thread.attach();
    try {
        scoped_work work(thread, *call, scope, std::move(coroutine));
        co_await work.end();
        if (call->is_off_executor())
            co_await return_to_executor<asio::any_io_executor>();
        work.get();
    } catch (const std::exception& thrown) {
        call->conclude_with_exception(&thrown);
    } catch (...) {
        call->conclude_with_exception(nullptr);
    }
}

// Only a wait that the drain will end is woken, since a backoff takes any wake-up for its end.
const void* drain_group_of(const execution& call) noexcept
{
    return can_be_drained(call) ? call.stages->drain.get() : nullptr;
}

asio::awaitable<void> nothing()
{
    co_return;
}

} // namespace

async_event& begin_wait(execution& call)
{
    suspension& pause = *call.pause;
    pause.wait_began = call.now();
    call.attempt_started = pause.kind == suspension::wait_kind::ours ? unread : call.now();
    if (call.tree)
        call.tree->waited_before_attempt = call.tree->waited;
    if (pause.kind == suspension::wait_kind::ours)
        note_wait_begun(call);
    if (call.caller_state.slot().is_connected())
        cancel_scope::of(call).listen();
    return pause.wait->begin(*call.executor);
}

void end_wait(execution& call)
{
    suspension& pause = *call.pause;
    pause.wait.reset();
    if (is_past_drain(call))
        call.gave_up.store(cancel_reason::caller, std::memory_order_relaxed);
    if (pause.kind == suspension::wait_kind::ours)
        add_time_waited(call, call.now() - pause.wait_began);
    else
        pause.stalled = call.now() - pause.wait_began;
}

async_event& begin_coroutine(execution& call)
{
    suspension& pause = *call.pause;
    auto body = run_in_scope(as_driver(), &call, std::move(*pause.coroutine), &cancel_scope::of(call).open());
    pause.coroutine.reset();
    pause.coroutine_ended.reset();
    start_thread(*call.executor, std::move(body), end_notifier(pause.coroutine_ended));
    return pause.coroutine_ended;
}

step end_coroutine(execution& call)
{
    const bool has_ended_call = call.kind() != ending::success || call.operation->view();
    return has_ended_call ? step::outward : call.pause->after_coroutine;
}

async_event& move_to_strand(execution& call)
{
    suspension& pause = suspension::of(call);
    pause.strand = call.service().strands().take(*call.executor);
    cancel_scope& scope = cancel_scope::of(call);
    if (call.caller_state.slot().is_connected())
        call_tree::of(call); // the caller's thread reads it, so the strand must not be the one to make it
    scope.listen();
    scope.forward_to(pause.strand->executor());
    call.caller_state = {};
    call.runs_on = executor_kind::serial;
    call.executor = &pause.strand->executor();
    pause.strand->execute([&call, notify = end_notifier(pause.back_from_strand)]() mutable {
        call.operation->start_driver(call, std::move(notify));
    });
    return pause.back_from_strand;
}

} // namespace detail

using detail::execution;
using detail::suspension;

waker call_context::suspend(time_point until)
{
    execution& self = execution::of(*this);
    suspension& pause = suspension::of(self);
    pause.wait =
        std::allocate_shared<detail::waiter>(detail::recycling_allocator<char>(), self.service(),
                                             std::min(until, deadline()), detail::drain_group_of(self));
    pause.kind = suspension::wait_kind::ours;
    return waker(pause.wait);
}

step call_context::stall(time_point until)
{
    suspend(until);
    execution::of(*this).pause->kind = suspension::wait_kind::services;
    return step::wait;
}

step call_context::run(asio::awaitable<void> task, step then)
{
    execution& self = execution::of(*this);
    suspension::of(self).coroutine.emplace(std::move(task));
    self.pause->after_coroutine = then == step::inward ? step::inward : step::outward;
    // Clear the result first, so that any ending seen afterwards comes from `task`.
    if (then == step::inward) {
        discard_result();
        self.verdict.reset();
    }
    return step::run;
}

asio::awaitable<void> call_context::return_to_executor()
{
    return execution::of(*this).is_off_executor() ? detail::return_to_executor<asio::any_io_executor>()
                                                  : detail::nothing();
}

} // namespace breakwater
