#include "cancel_scope.hpp"

#include "call_tree.hpp"
#include "drain.hpp"
#include "suspension.hpp"

#include <boost/asio/dispatch.hpp>
#include <boost/asio/post.hpp>

namespace breakwater::detail {
namespace {

using asio::cancellation_type;
using sent_signal = limit_node::sent_signal;

// Lets everything through, and clears a flag when the cancellation state that holds it is destroyed.
struct watched_filter {
    explicit watched_filter(bool* flag) noexcept : is_there(flag) {}
    watched_filter(const watched_filter&) = default;
    watched_filter& operator=(const watched_filter&) = delete;
    ~watched_filter() { *is_there = false; }

    cancellation_type operator()(cancellation_type type) const noexcept { return type; }

    bool* is_there;
};

time_point next_signal_of(const limit_node& limit) noexcept
{
    if (limit.sent == sent_signal::none)
        return limit.deadline;
    return limit.sent == sent_signal::gentle ? later(limit.signalled_at, limit.terms->grace) : never;
}

/// The cancellations that the call's own limits have due, which then count as sent.
cancellation_type take_due_signals(execution& call, time_point now) noexcept
{
    cancellation_type due = cancellation_type::none;
    for (limit_node* limit = call.limit; limit && limit->owner == &call; limit = limit->outer) {
        if (now < next_signal_of(*limit))
            continue;
        const auto type =
            limit->sent == sent_signal::none ? limit->terms->cancellation : cancellation_type::terminal;
        limit->sent = type == cancellation_type::terminal ? sent_signal::terminal : sent_signal::gentle;
        limit->signalled_at = std::min(limit->signalled_at, now);
        due |= type;
    }
    return due;
}

} // namespace

/// Sits in the caller's cancellation slot. Either it or the call may end first.
class cancel_scope::caller_link {
public:
    caller_link(cancel_scope* scope, execution* call) noexcept : scope_(scope), call_(call) {}
    caller_link(const caller_link&) = delete;
    caller_link& operator=(const caller_link&) = delete;
    ~caller_link() { scope_->listening_to_ = {}; }

    void operator()(cancellation_type type) const
    {
        note_cancellation(*call_);
        if (!scope_->strand_) {
            scope_->signal(type);
            return;
        }
        asio::dispatch(*scope_->strand_, [scope = scope_->share(), type] {
            if (scope->call_)
                scope->signal(type);
        });
    }

private:
    cancel_scope* scope_;
    execution* call_;
};

cancel_scope& cancel_scope::attach_to(execution& call)
{
    cancel_scope* const spare = thread_cache<cancel_scope>::take();
    call.scope = spare ? spare : make_spare<cancel_scope>();
    call.scope->call_ = &call;
    return *call.scope;
}

void cancel_scope::release() noexcept
{
    if (armed_in_ || setup_.current) [[unlikely]]
        close();
    if (listening_to_.is_connected())
        asio::cancellation_slot(listening_to_).clear();
    if (references_.load(std::memory_order_acquire) != 1) [[unlikely]] {
        // On a strand this was done there, where the message may be running now.
        if (!strand_)
            call_ = nullptr;
        drop_reference()(this);
        return;
    }
    if (!uses_asio_internals)
        signal_.slot().clear();
    strand_ = nullptr;
    thread_cache<cancel_scope>::give_back(this);
}

cancel_scope::reference cancel_scope::share() noexcept
{
    references_.fetch_add(1, std::memory_order_relaxed);
    return reference(this);
}

void cancel_scope::drop_reference::operator()(cancel_scope* scope) const noexcept
{
    if (scope->references_.fetch_sub(1, std::memory_order_acq_rel) == 1)
        delete scope;
}

void cancel_scope::link()
{
    listening_to_ = {};
    call_->caller_state.slot().emplace<caller_link>(this, call_);
    listening_to_ = call_->caller_state.slot();
}

void cancel_scope::arm(time_point also)
{
    for (const limit_node* limit = call_->limit; limit && limit->owner == call_; limit = limit->outer)
        also = std::min(also, next_signal_of(*limit));
    if (also != never)
        queue().set(*this, also);
    else if (armed_in_ || is_reached_by_drain(*call_))
        queue().keep_undated(*this);
}

deadline_queue& cancel_scope::queue() noexcept
{
    // A call on a strand is safe even if the context's hint is wrong, so it keeps to the queue that locks.
    if (!armed_in_)
        armed_in_ = call_->runs_on == executor_kind::serial ? &call_->service().deadlines()
                                                            : &call_->service().deadlines_of_call();
    return *armed_in_;
}

cancellation_setup& cancel_scope::open()
{
    // The last attempt's state serves again, which saves an allocation.
    if (uses_asio_internals && !has_state_) [[unlikely]] {
        setup_.state = asio::cancellation_state(setup_.parent, watched_filter(&has_state_),
                                                asio::enable_total_cancellation());
        has_state_ = true;
    }
    setup_.state.clear();
    setup_.throws = call_->caller_throws || call_->owns_limit();
    has_reached_attempt_ = false;
    listen();
    if (call_->owns_limit())
        arm();
    else if (is_reached_by_drain(*call_))
        queue().keep_undated(*this);
    return setup_;
}

void cancel_scope::close() noexcept
{
    if (armed_in_)
        std::exchange(armed_in_, nullptr)->cancel(*this);
    setup_.current = nullptr;
    // Whatever the attempt has left in its slot may refer to the attempt.
    if (asio::cancellation_slot used = has_state_ ? setup_.state.slot() : setup_.parent;
        uses_asio_internals && used.has_handler()) [[unlikely]]
        used.clear();
}

void cancel_scope::signal(cancellation_type type)
{
    using state = pipeline_fsm::state;
    const state doing = call_->fsm.current();
    if (doing == state::waiting) {
        call_->pause->wait->wake();
    } else if (doing == state::joining) {
        call_->pause->tasks->signal(type);
    } else if (doing == state::attempting || doing == state::running_task) {
        signal_.emit(type);
        if (setup_.current && setup_.current->cancelled() != cancellation_type::none)
            has_reached_attempt_ = true;
    }
}

void cancel_scope::post_review()
{
    asio::post(*call_->executor, [scope = share()] {
        if (scope->call_)
            scope->review();
    });
}

void cancel_scope::review_if_out_of_time(timer_entry& entry)
{
    auto* const scope = dynamic_cast<cancel_scope*>(&entry);
    if (const drain_state* drain = scope ? scope->call_->stages->drain.get() : nullptr;
        drain && drain->is_out_of_time)
        scope->post_review();
}

// Goes by the call as it is now: the attempt that set the timer may be over, and another begun.
void cancel_scope::review()
{
    const time_point now = call_->service().clock().now();
    const bool is_joining = call_->fsm.current() == pipeline_fsm::state::joining;
    if (is_joining && call_->pause->tasks->resume_if_due(now))
        return; // the call may be gone now
    if (!armed_in_)
        return;
    cancellation_type due = take_due_signals(*call_, now);
    if (is_past_drain(*call_)) {
        call_->gave_up.store(cancel_reason::caller, std::memory_order_relaxed);
        due |= cancellation_type::terminal;
    }
    arm(is_joining ? call_->pause->tasks->until() : never);
    if (due != cancellation_type::none)
        signal(due);
}

} // namespace breakwater::detail
