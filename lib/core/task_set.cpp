#include "task_set.hpp"

#include "call_tree.hpp"
#include "cancel_scope.hpp"
#include "drain.hpp"
#include "runtime/context_service.hpp"
#include "suspension.hpp"

#include <breakwater/stage.hpp>

#include <algorithm>
#include <stdexcept>
#include <string>

namespace breakwater::detail {

/// One run of the stages inside the spawning stage. Members that the execution needs come before it.
class task final : public recycled, public end_listener {
public:
    task(task_set& set, execution& parent, task_lifetime lifetime, erased_operation* borrowed)
        : owner(&set),
          index(set.spawned()),
          forked_(borrowed ? nullptr : parent.operation->fork(lifetime)),
          options_(lifetime == task_lifetime::detachable && parent.options
                       ? std::optional(kept_options(parent.options->as_given()))
                       : std::nullopt),
          call(*parent.stages, borrowed ? *borrowed : *forked_,
               {parent.executor, {}, true, executor_kind::serial}, options_ ? &*options_ : parent.options,
               parent.fsm.depth())
    {
        make_task(call, parent, borrowed ? call_role::gathered : call_role::task, lifetime);
        cancel_scope::of(call);
    }

    bool is_running() const noexcept { return began != never && !has_ended; }
    bool is_detachable() const noexcept { return call.tree->detachable_task == &call; }

    /// From here on it owns itself, and has copies of all that it borrowed from its parent.
    void detach()
    {
        left_behind_ = std::make_unique<left_behind>();
        left_behind_->stages = call.stages->shared_from_this();
        if (call.stages->drain)
            left_behind_->counted.emplace(*call.stages->drain);
        left_behind_->work = asio::prefer(*call.executor, asio::execution::outstanding_work.tracked);
        if (std::optional<limit_node>& copy = call.tree->outer_limit) {
            const limit_node& original = copy->original();
            left_behind_->policy = original.terms->policy;
            left_behind_->terms = *original.terms;
            left_behind_->terms.policy = left_behind_->policy;
            copy->terms = &left_behind_->terms;
            copy->owner = &call;
            copy->stands_for = nullptr;
            copy->sent = original.sent;
            copy->signalled_at = original.signalled_at;
        }
        owner = nullptr;
        left_behind_->kept = detach_task(call);
        // The task now sends the cancellations that its parent's deadline has still to send.
        if (call.fsm.current() != pipeline_fsm::state::waiting)
            call.scope->arm(call.fsm.current() == pipeline_fsm::state::joining ? call.pause->tasks->until()
                                                                               : never);
    }

    void on_end(bool was_destroyed) override
    {
        if (owner)
            owner->on_task_end(*this, was_destroyed);
        else
            delete this;
    }

    task_set* owner;
    std::size_t index;
    time_point began = never;
    time_point ended = unread; // read only where it is needed
    bool has_ended = false;

private:
    struct left_behind {
        shared_stages stages;
        std::optional<drain_pass> counted;
        asio::any_io_executor work; // holds `run()` open
        std::string policy;
        limit_terms terms;
        std::shared_ptr<keep_list> kept;
    };

    std::unique_ptr<left_behind> left_behind_;
    std::unique_ptr<erased_operation> forked_;
    std::optional<kept_options> options_;

public:
    execution call;
};

task_set::task_set(execution& parent) : parent_(parent), depth_(parent.fsm.depth()) {}

task_set::~task_set() = default;

task_set& task_set::of(execution& call)
{
    std::unique_ptr<task_set>& tasks = suspension::of(call).tasks;
    // One from another stage has only tasks that were spawned and never joined.
    if (!tasks || tasks->depth_ != call.fsm.depth())
        tasks = std::make_unique<task_set>(call);
    return *tasks;
}

void task_set::spawn(task_lifetime lifetime, erased_operation* borrowed)
{
    tasks_.push_back(std::make_unique<task>(*this, parent_, lifetime, borrowed));
}

async_event* task_set::begin_join()
{
    if (parent_.caller_state.slot().is_connected())
        cancel_scope::of(parent_).listen();
    while (started_ < tasks_.size() && !leaving_by_) {
        task& next = *tasks_[started_++];
        // A task that has already run may have taken any time.
        next.began = next.call.time = started_ == 1 ? parent_.now() : parent_.read_clock();
        next.call.executor = parent_.executor;
        ++running_;
        next.call.operation->start_driver(next.call, end_notifier(next));
    }
    if (has_news())
        return nullptr;
    state_ = state::waiting;
    news_.reset();
    cancel_scope::of(parent_).arm(until_);
    if (parent_.cancellation() != cancel_reason::none)
        consider_detaching();
    return &news_;
}

bool task_set::has_news() const noexcept
{
    return running_ == 0 || (!leaving_by_ && taken_ != ended_.size());
}

step task_set::end_join()
{
    until_ = never;
    const step next = leaving_by_ ? *leaving_by_ : parent_.current_stage().resume(parent_);
    return next == step::join ? next : leave(next);
}

step task_set::leave(step next)
{
    if (running_ == 0) {
        report_waits();
        parent_.pause->tasks.reset(); // destroys this set
        return next;
    }
    until_ = never;
    leaving_by_ = next;
    cancel(cancel_reason::caller);
    return step::join;
}

void task_set::on_task_end(task& ended, bool was_destroyed)
{
    --running_;
    ended.has_ended = true;
    if (was_destroyed) {
        ended.call.release_resources();
        if (running_ == 0 && std::exchange(state_, state::in_hook) != state::in_hook)
            news_.drop();
        return;
    }
    if (tasks_.size() > 1)
        ended.ended = ended.call.now();
    if (ended.call.kind() == ending::failure && ended.call.tree->role == call_role::task)
        parent_.verdict.inherit_cause(ended.call.verdict);
    ended_.push_back(&ended);
    if (state_ != state::in_hook && has_news())
        resume_driver();
}

// The driver runs here, and may destroy this set and its tasks.
void task_set::resume_driver()
{
    state_ = state::in_hook;
    news_.set();
}

bool task_set::resume_if_due(time_point now)
{
    // A task in a wait of our own ends at once when it is cut off, and knows best whose fault that was.
    const auto may_be_left = [](const std::unique_ptr<task>& each) {
        return each && each->is_running() && each->is_detachable() && !is_in_our_wait(each->call);
    };
    const bool is_due =
        state_ != state::in_hook && (now >= until_ || (state_ == state::waiting_interrupted && !leaving_by_ &&
                                                       std::ranges::any_of(tasks_, may_be_left)));
    if (is_due)
        resume_driver();
    return is_due;
}

void task_set::signal(asio::cancellation_type type)
{
    for (const std::unique_ptr<task>& each : tasks_)
        if (each && each->is_running())
            each->call.scope->signal(type);
    consider_detaching();
}

// In a later handler, so that tasks which obey the cancellation can end first.
void task_set::consider_detaching()
{
    const auto can_be_detached = [](const std::unique_ptr<task>& each) {
        return each && each->is_running() && each->is_detachable();
    };
    if (state_ != state::in_hook && std::ranges::any_of(tasks_, can_be_detached)) {
        state_ = state::waiting_interrupted;
        parent_.scope->post_review();
    }
}

void task_set::cancel(cancel_reason reason)
{
    // If the parent has lost a hedge, so have its tasks.
    if (const cancel_reason inherited = parent_.cancellation(); inherited != cancel_reason::none)
        reason = inherited;
    for (const std::unique_ptr<task>& each : tasks_) {
        if (!each || each->has_ended ||
            each->call.gave_up.load(std::memory_order_relaxed) != cancel_reason::none)
            continue;
        each->call.gave_up.store(reason, std::memory_order_relaxed);
        each->call.scope->signal(asio::cancellation_type::terminal);
    }
}

execution* task_set::next_ended() noexcept
{
    return taken_ != ended_.size() ? &ended_[taken_++]->call : nullptr;
}

std::size_t task_set::index_of(const execution& ended) const noexcept
{
    // It is nearly always the one that was taken last.
    return (*std::find_if(ended_.rbegin() + static_cast<std::ptrdiff_t>(ended_.size() - taken_),
                          ended_.rend(), [&](const task* each) { return &each->call == &ended; }))
        ->index;
}

// The parent has waited for as long as no task was at work, and at most as long as any task has waited.
void task_set::report_waits()
{
    duration longest_wait{};
    for (const std::unique_ptr<task>& each : tasks_)
        if (each)
            longest_wait = std::max(longest_wait, each->call.tree->waited);
    if (longest_wait == duration::zero())
        return;
    const time_point now = parent_.now();
    time_point first_began = now;
    duration longest_work{};
    for (const std::unique_ptr<task>& each : tasks_) {
        if (!each || each->began == never)
            continue;
        first_began = std::min(first_began, each->began);
        const time_point ended = each->ended != unread ? each->ended : now;
        longest_work = std::max(longest_work, ended - each->began - each->call.tree->waited);
    }
    const duration waited = std::min(now - first_began - longest_work, longest_wait);
    if (waited > reported_wait_)
        add_time_waited(parent_, waited - std::exchange(reported_wait_, waited));
}

// The parent's service time becomes that of the task's last attempt.
void task_set::take_timing_from(const execution& task, time_point ended_at)
{
    report_waits();
    parent_.tree->waited_before_attempt = parent_.tree->waited;
    parent_.attempt_started = task.attempt_started;
    if (task.attempt_started != unread) {
        parent_.attempt_started += task.tree->waited - task.tree->waited_before_attempt;
        parent_.attempt_started += ended_at != unread ? parent_.now() - ended_at : duration();
    }
}

void task_set::adopt(execution& ended)
{
    parent_.operation->take_result(*ended.operation);
    parent_.verdict.adopt(ended.verdict);
    parent_.is_unsent = ended.is_unsent && tasks_.size() == 1;
    take_timing_from(ended, tasks_[index_of(ended)]->ended);
    // The caller may have given up since the task ended.
    if (parent_.cancellation() == cancel_reason::caller && parent_.kind() != ending::success)
        parent_.verdict.interrupt({.is_cancelled = true});
}

void task_set::detach()
{
    for (std::unique_ptr<task>& each : tasks_) {
        if (!each || !each->is_running() || !each->is_detachable())
            continue;
        take_timing_from(each->call, unread);
        parent_.verdict.inherit_cause(each->call.verdict);
        --running_;
        each.release()->detach();
    }
    parent_.discard_result();
    parent_.verdict.reset();
    // As an attempt that obeyed would end, so a deadline that has passed makes this `timed_out`.
    parent_.conclude_with_error({{asio::error::operation_aborted, nullptr}});
}

} // namespace breakwater::detail
