// A call's way through its stages: calls the hooks that `pipeline_fsm` names, until the driver must act.

#include "call_tree.hpp"
#include "cancel_scope.hpp"
#include "observe/observer.hpp"
#include "runtime/context_service.hpp"
#include "suspension.hpp"
#include "unrepeatable_exceptions.hpp"

#include <breakwater/stage.hpp>
#include <breakwater/time_limit.hpp>

#include <stdexcept>
#include <tuple>

namespace breakwater::detail {
namespace {

using state = pipeline_fsm::state;

action await(async_event& event) noexcept
{
    return {.what = action::kind::await_event, .event = &event};
}

void heed_caller(execution& call) noexcept
{
    if (call.caller_state.cancelled() == asio::cancellation_type::none) [[likely]]
        return;
    note_cancellation(call);
    if (const execution* parent = parent_of(call); parent && parent->scope)
        parent->scope->note_reached_attempt();
}

void apply_options(execution& call, const kept_options& options)
{
    if (options.repeatable.is_set()) {
        call.repeat = repeat_rule::allowed;
        if (!options.repeatable) {
            forbid_repeats_around(call);
            call.repeat = repeat_rule::forbidden;
        }
    }
    if (options.deadline != never)
        call.locals.push<time_limit>(0, call, options.deadline, time_limit::per_call);
}

/// Nothing new starts once the caller has given up or a deadline has passed. A stage may still put a value in
/// place of the error: the one whose wait was ended, or for a call that has not started, any of them.
[[gnu::noinline]] step interrupt(execution& call, state during)
{
    if (call.pause) {
        call.pause->wait.reset();
        call.pause->coroutine.reset();
    }
    if (call.kind() == ending::success && call.operation->view())
        return step::outward;
    if (during != state::waiting)
        call.attempt_started = unread;
    call.conclude_as_interrupted();
    if (during == state::waiting && call.may_substitute())
        call.current_stage().substitute(call);
    if (during == state::starting && call.may_substitute()) {
        // Innermost first, as if the call had been refused at the centre.
        for (auto depth = static_cast<std::uint32_t>(call.stages->entries.size());
             depth > call.fsm.floor() && call.kind() != ending::success; --depth) {
            call.fsm.look_from(depth);
            call.current_stage().substitute(call);
        }
        call.fsm.look_from(call.fsm.floor());
    }
    return step::outward;
}

/// Tasks see an interruption for themselves, and must be joined even then.
step unless_interrupted(execution& call, step next)
{
    return next != step::outward && next != step::join && call.is_interrupted()
               ? interrupt(call, call.fsm.current())
               : next;
}

void start_service_clock(execution& call)
{
    if (!call.limit && call.timing == attempt_timing::none)
        return;
    call.attempt_started = call.now();
    if (call.pause)
        call.attempt_started -= std::exchange(call.pause->stalled, {});
    if (call.tree)
        call.tree->waited_before_attempt = call.tree->waited;
}

action begin_attempt(execution& call)
{
    call.attempts_made = ++(call.tree ? attempt_counter(call) : call).attempts_made;
    if (call.attempts_made != 1)
        call.discard_result();
    call.verdict.reset();
    start_service_clock(call);
    const bool can_be_cancelled =
        !uses_asio_internals || call.scope || call.limit || call.caller_state.slot().is_connected();
    return {.what = action::kind::attempt,
            .scope = can_be_cancelled ? &cancel_scope::of(call).open() : nullptr};
}

[[gnu::noinline]] void report_ending(execution& call)
{
    const bool is_nested = call.tree && call.tree->is_nested();
    if (!is_nested && call.tree && call.tree->role != call_role::root)
        return; // a task's ending is for the stage that spawned it
    if (is_nested && call.kind() == ending::success)
        call.tree->parent->verdict.note_nested_success(call.verdict);
    else if (is_nested)
        call.tree->parent->verdict.note_nested_failure(call.failure());
    else if (!call.is_repeatable() && call.verdict.exception())
        unrepeatable_exceptions::add(call.verdict.exception());
    if (call.stages->observed_by)
        call.stages->observed_by->count(call.kind(), call.now() - call.call_started);
}

action finish(execution& call)
{
    call.release_locals_from(call.fsm.floor() + 1);
    if (call.pause && call.pause->strand) [[unlikely]]
        call.scope->ignore_messages(); // the first driver does the rest, in `come_back_from_strand`
    else if (call.tree || call.stages->observed_by || !call.is_repeatable())
        report_ending(call);
    return {.what = action::kind::finish, .event = nullptr};
}

[[gnu::noinline]] action come_back_from_strand(execution& call)
{
    // The caller may have given up while the call was on its way back.
    if (call.cancellation() == cancel_reason::caller && call.kind() != ending::success)
        call.verdict.interrupt({.is_cancelled = true});
    report_ending(call);
    return {.what = action::kind::finish, .event = nullptr};
}

// A deadline or a task cancels from a handler of its own, which must not run beside the call.
bool must_move_to_strand(execution& call, state next)
{
    if (call.serial == executor_kind::serial || (next != state::joining && !call.owns_limit()))
        return false;
    return !call.service().runs_serially(*call.executor);
}

step after_suspension(execution& call)
{
    if (call.fsm.current() == state::joining) {
        if (call.scope)
            call.scope->close();
        return unless_interrupted(call, call.pause->tasks->end_join());
    }
    if (call.fsm.current() == state::running_task) {
        call.scope->close();
        return unless_interrupted(call, end_coroutine(call));
    }
    end_wait(call);
    if (call.is_interrupted())
        return interrupt(call, state::waiting);
    return unless_interrupted(call, call.current_stage().resume(call));
}

/// Begins anything but an attempt in place. Gives the event to await, or else sets `next`.
[[gnu::noinline]] async_event* suspend(execution& call, step& next)
{
    const state wanted = call.fsm.current();
    const suspension* pause = call.pause;
    if (wanted != state::attempting && !(pause && (wanted == state::waiting   ? !!pause->wait
                                                   : wanted == state::joining ? !!pause->tasks
                                                                              : !!pause->coroutine)))
        throw std::logic_error(
            "breakwater: a stage returned step::wait, step::run or step::join without calling "
            "suspend(), run() or join()");
    if (wanted == state::waiting)
        return &begin_wait(call);

    if (wanted == state::attempting || must_move_to_strand(call, wanted)) {
        if (call.serial != executor_kind::fixed)
            return &move_to_strand(call);
        next = call.abort(
            "breakwater: this awaitable's executor type cannot hold a strand, so a timeout, hedge or gather "
            "would race; use asio::awaitable<T>, a strand, or an io_context with concurrency hint 1");
        return nullptr;
    }

    if (wanted == state::running_task || call.pause->tasks->is_new())
        start_service_clock(call);
    async_event* const event =
        wanted == state::joining ? call.pause->tasks->begin_join() : &begin_coroutine(call);
    if (event && !event->is_set())
        return event;
    call.time = unread;
    heed_caller(call);
    next = after_suspension(call);
    return nullptr;
}

/// Carries out the state that the call is in, and those after it.
action proceed(execution& call, state current)
{
    const std::span<const stage_entry> stages = call.stages->entries;
    for (step next{};; current = call.fsm.resume(next, stages, call.kind() == ending::success)) {
        if (current == state::entering) {
            next = stages[call.fsm.depth() - 1].instance->enter(call);
            if (next != step::inward)
                next = unless_interrupted(call, next);
        } else if (current == state::leaving) {
            call.release_locals_from(call.fsm.depth() + 1);
            next = unless_interrupted(call, stages[call.fsm.depth() - 1].instance->leave(call));
        } else if (current == state::finished) {
            return finish(call);
        } else if (current == state::attempting && !must_move_to_strand(call, current)) {
            return begin_attempt(call);
        } else if (async_event* const event = suspend(call, next)) {
            return await(*event);
        }
    }
}

action take_step(execution& call, step next)
{
    return proceed(call, call.fsm.resume(next, call.stages->entries, call.kind() == ending::success));
}

/// A hook that throws fails the call, which then goes outward.
template <class Usual>
action catching(execution& call, Usual usual)
{
    heed_caller(call);
    for (bool has_thrown = false;; has_thrown = true) {
        try {
            if (!has_thrown)
                return usual();
            if (call.fsm.current() == state::starting)
                call.fsm.look_from(call.fsm.floor());
            return take_step(call, call.pause && call.pause->tasks ? call.pause->tasks->leave(step::outward)
                                                                   : step::outward);
        } catch (const std::exception& thrown) {
            call.conclude_with_exception(&thrown);
        } catch (...) {
            call.conclude_with_exception(nullptr);
        }
    }
}

/// The first action of the driver that takes the call over on a strand.
[[gnu::noinline]] action continue_on_strand(execution& call)
{
    // The strand may have been a while in coming.
    const bool is_too_late = call.cancellation() != cancel_reason::none || call.has_reached(call.deadline());
    if (!is_too_late || call.fsm.current() == state::joining)
        return proceed(call, call.fsm.current());
    call.time = unread;
    return take_step(call, interrupt(call, call.fsm.current()));
}

} // namespace

action execution::start(execution* enclosing)
{
    if (fsm.current() != state::starting) [[unlikely]]
        return catching(*this, [this] { return continue_on_strand(*this); });
    if (enclosing) [[unlikely]]
        nest(*this, *enclosing);
    if (fsm.floor() == 0) {
        if (stages->observed_by)
            call_started = now();
        if (options)
            apply_options(*this, *options);
    }
    return catching(*this, [this] {
        return take_step(*this, is_interrupted() ? interrupt(*this, state::starting) : step::inward);
    });
}

action execution::resume()
{
    time = unread;
    if (fsm.current() == state::finished) [[unlikely]]
        return come_back_from_strand(*this);
    return catching(*this, [this] {
        if (fsm.current() != state::attempting) [[unlikely]]
            return take_step(*this, after_suspension(*this));
        if (scope)
            scope->close();
        return take_step(*this, step::outward);
    });
}

bool execution::is_off_executor()
{
    return !service().is_running(*executor);
}

void execution::release_locals_from(std::uint32_t depth) noexcept
{
    while (locals.has_from(depth)) {
        if (locals.top()->abandoned_before != locals.times_abandoned && locals.top()->type->outlives_call)
            [[unlikely]]
            leave_local_to_abandoned_work(*this);
        else
            locals.pop();
    }
}

void execution::release_resources() noexcept
{
    if (scope)
        std::exchange(scope, nullptr)->release();
    if (pause) {
        pause->tasks.reset();
        pause->coroutine.reset();
    }
    release_locals_from(0);
    delete std::exchange(pause, nullptr);
    delete std::exchange(tree, nullptr);
}

} // namespace breakwater::detail
