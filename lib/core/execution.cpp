// A call's way through its stages: calls the hooks that `pipeline_fsm` names, until the driver must act.

#include "call_tree.hpp"
#include "cancel_scope.hpp"
#include "drain.hpp"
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

[[gnu::noinline]] void note_callers_cancellation(execution& call) noexcept
{
    note_cancellation(call);
    if (const execution* parent = parent_of(call); parent && parent->scope)
        parent->scope->note_reached_attempt();
}

void heed_caller(execution& call) noexcept
{
    if (call.caller_state.cancelled() != asio::cancellation_type::none) [[unlikely]]
        note_callers_cancellation(call);
}

[[gnu::always_inline]] inline void pop_locals_from(execution& call, std::uint32_t depth) noexcept
{
    while (call.locals.has_from(depth)) {
        if (call.locals.top_outlives_call()) [[unlikely]]
            leave_local_to_abandoned_work(call);
        else
            call.locals.pop();
    }
}

[[gnu::always_inline]] inline void release_locals_inside(execution& call) noexcept
{
    pop_locals_from(call, call.fsm.depth() + 1);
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
    if (options.priority.is_set())
        call.rank = options.priority;
    if (options.trace)
        call.set_trace(options.trace);
    call.drains_before = std::min(call.drains_before, options.drains_before);
    if (options.deadline != never)
        call.locals.push<time_limit>(0, call, options.deadline, time_limit::per_call);
}

/// False if the call is refused, because its pipeline is draining.
[[gnu::noinline]] bool set_up(execution& call, execution* enclosing, std::uint32_t drains_begun)
{
    if (call.fsm.floor() != 0)
        return true; // a task, which its parent has set up
    call.drains_before = drains_begun;
    if (enclosing)
        nest(call, *enclosing);
    if (call.stages->observed_by)
        call.call_started = call.now();
    if (call.options)
        apply_options(call, *call.options);
    return drains_begun == 0 || !call.stages->drain || passes_drain(call);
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

[[gnu::always_inline]] inline void start_service_clock(execution& call)
{
    if (!call.limit && call.timing == attempt_timing::none)
        return;
    call.attempt_started = call.now();
    if (call.pause)
        call.attempt_started -= std::exchange(call.pause->stalled, {});
    if (call.tree)
        call.tree->waited_before_attempt = call.tree->waited;
}

[[gnu::always_inline]] inline action begin_attempt(execution& call)
{
    call.attempts_made = ++(call.tree ? attempt_counter(call) : call).attempts_made;
    if (call.attempts_made != 1)
        call.discard_result();
    call.verdict.reset();
    call.is_unsent = false;
    start_service_clock(call);
    const bool can_be_cancelled = !uses_asio_internals || call.scope || call.limit ||
                                  call.caller_state.slot().is_connected() ||
                                  cancel_scope::is_reached_by_drain(call);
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
        pass_on_failure(call);
    else if (!call.is_repeatable() && call.verdict.exception())
        unrepeatable_exceptions::add(call.verdict.exception());
    if (call.stages->observed_by)
        call.stages->observed_by->count(call, call.now() - call.call_started);
}

[[gnu::always_inline]] inline action finish(execution& call)
{
    release_locals_inside(call);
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
    if (call.runs_on == executor_kind::serial || (next != state::joining && !call.owns_limit()))
        return false;
    return !call.service().runs_serially(*call.executor);
}

[[gnu::noinline]] step after_suspension(execution& call)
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
[[gnu::noinline]] async_event* begin_suspension(execution& call, step& next)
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

    // An attempt comes here only if it needs a strand.
    if (wanted == state::attempting || must_move_to_strand(call, wanted)) {
        if (call.runs_on != executor_kind::fixed)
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
    if (event)
        return event;
    call.time = unread;
    heed_caller(call);
    next = after_suspension(call);
    return nullptr;
}

state advance(execution& call, step next) noexcept
{
    return call.fsm.resume(next, call.stages->entries, call.kind() == ending::success);
}

/// Goes on until a stage says something other than `inward`, or there is no stage left.
[[gnu::always_inline]] inline step go_inward(execution& call)
{
    while (advance(call, step::inward) == state::entering)
        if (const step next = call.current_stage().enter(call); next != step::inward) [[unlikely]]
            return next;
    return step::inward;
}

[[gnu::always_inline]] inline step go_outward(execution& call)
{
    while (advance(call, step::outward) == state::leaving) {
        release_locals_inside(call);
        if (const step next = call.current_stage().leave(call); next != step::outward) [[unlikely]]
            return next;
    }
    return step::outward;
}

/// Follows `next`, and the steps after it, until the driver must act. A healthy call does not come here.
[[gnu::noinline]] action proceed(execution& call, step next)
{
    for (;;) {
        const step taken = next;
        if (taken == step::inward || taken == step::outward)
            next = taken == step::inward ? go_inward(call) : go_outward(call);
        else
            advance(call, taken);
        if (next != taken) // a hook has turned the call round, or asked it to wait
            next = unless_interrupted(call, next);
        else if (taken == step::outward)
            return finish(call);
        else if (taken == step::inward && !must_move_to_strand(call, state::attempting))
            return begin_attempt(call);
        else if (async_event* const event = begin_suspension(call, next))
            return await(*event);
    }
}

[[gnu::noinline]] action suspend_or_proceed(execution& call)
{
    step next{};
    async_event* const event = begin_suspension(call, next);
    return event ? await(*event) : proceed(call, next);
}

/// A hook has thrown, which fails the call. The call then goes outward, where more hooks may throw.
[[gnu::noinline]] action recover(execution& call)
{
    for (;;) {
        try {
            if (call.fsm.current() == state::starting)
                call.fsm.look_from(call.fsm.floor());
            return proceed(call, call.pause && call.pause->tasks ? call.pause->tasks->leave(step::outward)
                                                                 : step::outward);
        } catch (const std::exception& thrown) {
            call.conclude_with_exception(&thrown);
        } catch (...) {
            call.conclude_with_exception(nullptr);
        }
    }
}

template <class Usual>
[[gnu::always_inline]] inline action catching(execution& call, Usual usual)
{
    try {
        return usual();
    } catch (const std::exception& thrown) {
        call.conclude_with_exception(&thrown);
    } catch (...) {
        call.conclude_with_exception(nullptr);
    }
    return recover(call);
}

[[gnu::noinline]] void release_rare_state(execution& call) noexcept
{
    delete std::exchange(call.pause, nullptr);
    delete std::exchange(call.tree, nullptr);
}

/// The first action of the driver that takes the call over on a strand.
[[gnu::noinline]] action continue_on_strand(execution& call)
{
    // The strand may have been a while in coming.
    const bool is_too_late = call.cancellation() != cancel_reason::none || call.has_reached(call.deadline());
    if (!is_too_late || call.fsm.current() == state::joining)
        return call.fsm.current() == state::attempting ? begin_attempt(call) : suspend_or_proceed(call);
    call.time = unread;
    return proceed(call, interrupt(call, call.fsm.current()));
}

} // namespace

action execution::start(execution* enclosing)
{
    return catching(*this, [this, enclosing] {
        // If the call has started, this is its second driver, on a strand.
        if (fsm.current() != state::starting) [[unlikely]]
            return continue_on_strand(*this);
        const std::uint32_t drains_begun = drain_state::drains_begun.load(std::memory_order_relaxed);
        if (enclosing || options || stages->observed_by || drains_begun != 0) [[unlikely]] {
            if (!set_up(*this, enclosing, drains_begun))
                return proceed(*this, step::outward);
        }
        heed_caller(*this);
        if (is_interrupted()) [[unlikely]]
            return proceed(*this, interrupt(*this, state::starting));
        if (const step next = go_inward(*this); next != step::inward)
            return proceed(*this, unless_interrupted(*this, next));
        return must_move_to_strand(*this, state::attempting) ? suspend_or_proceed(*this)
                                                             : begin_attempt(*this);
    });
}

action execution::resume()
{
    time = unread;
    heed_caller(*this);
    return catching(*this, [this] {
        // If the call has finished, this is its first driver, which the second has woken.
        if (fsm.current() != state::attempting) [[unlikely]]
            return fsm.current() == state::finished ? come_back_from_strand(*this)
                                                    : proceed(*this, after_suspension(*this));
        if (scope)
            scope->close();
        const step next = go_outward(*this);
        return next == step::outward ? finish(*this) : proceed(*this, unless_interrupted(*this, next));
    });
}

bool execution::is_off_executor()
{
    return !service().is_running(*executor);
}

void execution::release_locals_from(std::uint32_t depth) noexcept
{
    pop_locals_from(*this, depth);
}

void execution::release_resources() noexcept
{
    if (scope)
        std::exchange(scope, nullptr)->release();
    if (pause) {
        pause->tasks.reset();
        pause->coroutine.reset();
    }
    pop_locals_from(*this, 0);
    if (pause || tree) [[unlikely]]
        release_rare_state(*this);
}

} // namespace breakwater::detail
