#include "call_tree.hpp"

#include "cancel_scope.hpp"
#include "suspension.hpp"

#include <algorithm>
#include <ranges>

namespace breakwater {
namespace detail {
namespace {

// A long call may have any number of calls inside it, so it remembers only their latest marks.
constexpr std::size_t most_marks = 32;

call_tree& link(execution& call, execution& parent, call_role role)
{
    const call_tree& around = call_tree::of(parent);
    call_tree& own = call_tree::of(call);
    own.role = role;
    own.parent = &parent;
    own.cancelled_with = around.role == call_role::nested ? around.cancelled_with : &parent;
    own.detachable_task = around.detachable_task;
    own.trace = around.trace;
    call.known_service = &parent.service();
    call.limit = parent.limit;
    call.rank = parent.rank;
    call.drains_before = parent.drains_before;
    call.repeat = parent.repeat == repeat_rule::forbidden ? repeat_rule::forbidden : repeat_rule::allowed;
    call.timing = std::min(parent.timing, attempt_timing::in_case_of_hedge);
    return own;
}

void keep_only_limit(execution& call, const limit_node* original)
{
    call.limit = nullptr;
    if (!original)
        return;
    call.limit = &call.tree->outer_limit.emplace(*original);
    call.limit->stands_for = original;
    call.limit->owner = nullptr;
    call.limit->terms = nullptr;
    call.limit->outer = nullptr;
    call.limit->tightest = call.limit;
}

const limit_node* tightest_not_passed(const limit_node* limit, time_point now) noexcept
{
    const limit_node* found = nullptr;
    for (; limit; limit = limit->outer)
        if (limit->deadline > now && (!found || limit->deadline <= found->deadline))
            found = limit;
    return found;
}

/// Drops expired entries only when the list must grow, so that adding stays cheap.
template <class List, class HasExpired>
void add_and_prune(List& list, typename List::value_type entry, HasExpired has_expired)
{
    if (list.size() == list.capacity()) {
        std::erase_if(list, has_expired);
        list.reserve(2 * list.size());
    }
    list.push_back(std::move(entry));
}

} // namespace

// In order, because an inner stage's local may refer to an outer one's.
keep_list::~keep_list()
{
    for (std::shared_ptr<void>& each : things_)
        each.reset();
}

void keep_list::add(std::shared_ptr<void> thing)
{
    const std::lock_guard lock(mutex_);
    things_.push_back(std::move(thing));
}

asio::awaitable<execution*> enclosing_call(as_driver /*tag*/)
{
    thread_view<asio::any_io_executor> thread;
    co_await thread.attach();
    co_await thread.detach();
    co_return thread.enclosing();
}

time_point deadline_inside(execution& call)
{
    if (!call.scope || !call.scope->has_reached_attempt())
        return call.deadline();
    const limit_node* const next = tightest_not_passed(call.limit, call.service().clock().now());
    return next ? next->deadline : never;
}

void nest(execution& call, execution& parent)
{
    const bool is_cleanup = parent.scope && parent.scope->has_reached_attempt() &&
                            call.caller_state.cancelled() == asio::cancellation_type::none;
    call_tree& own = link(call, parent, is_cleanup ? call_role::cleanup : call_role::nested);
    if (is_cleanup) {
        own.cancelled_with = nullptr;
        keep_only_limit(call, tightest_not_passed(parent.limit, call.now()));
    }
}

void make_task(execution& call, execution& parent, call_role role, task_lifetime lifetime)
{
    call_tree& own = link(call, parent, role);
    if (role == call_role::task) {
        call.timing = std::max(parent.timing, attempt_timing::in_case_of_hedge);
        call.endpoint = parent.endpoint;
        own.listener = parent.tree->listener;
        parent.is_unsent = false;
    }
    call.verdict.inherit_cause(parent.verdict);
    if (lifetime == task_lifetime::detachable) {
        own.detachable_task = &call;
        keep_only_limit(call, parent.limit ? parent.limit->tightest : nullptr);
    }
}

std::shared_ptr<keep_list> detach_task(execution& task)
{
    call_tree& own = *task.tree;
    const execution* outermost = &task;
    while (const execution* const around = parent_of(*outermost))
        outermost = around;
    auto kept = std::make_shared<keep_list>(outermost->tree->kept.lock());
    own.kept = kept;
    for (execution* around = own.parent; around; around = parent_of(*around))
        add_and_prune(around->tree->abandoned, {kept, ++around->locals.times_abandoned},
                      [](const call_tree::abandoned_work& each) { return each.kept.expired(); });
    task.gave_up.store(task.cancellation(), std::memory_order_relaxed);
    task.attempts_made = task.attempts();
    for (const auto& each : std::exchange(own.abandonment_notices, {}))
        if (const auto notice = each.lock())
            (*notice)();
    own.role = call_role::detached;
    own.parent = own.cancelled_with = nullptr;
    return kept;
}

execution* parent_of(const execution& call) noexcept
{
    return call.tree ? call.tree->parent : nullptr;
}

execution& attempt_counter(execution& call) noexcept
{
    execution* found = &call;
    while (found->tree && found->tree->role == call_role::task)
        found = found->tree->parent;
    return *found;
}

cancel_reason execution::inherited_cancellation() const noexcept
{
    for (const execution* each = this; each; each = each->tree ? each->tree->cancelled_with : nullptr)
        if (const cancel_reason reason = each->gave_up.load(std::memory_order_relaxed);
            reason != cancel_reason::none)
            return reason;
    return cancel_reason::none;
}

// Inside another call, the cancellation may only mean that an outer deadline has passed.
void note_cancellation(execution& call) noexcept
{
    const call_role role = call.tree ? call.tree->role : call_role::root;
    const bool is_past_deadline = role == call_role::cleanup && call.tree->outer_limit &&
                                  call.has_reached(call.tree->outer_limit->deadline);
    if (role == call_role::root || (role == call_role::cleanup && !is_past_deadline))
        call.gave_up.store(cancel_reason::caller, std::memory_order_relaxed);
    // A drain can cancel a nested call, which `cancelled_with` passes over.
    else if (role == call_role::nested && call.tree->cancelled_with != call.tree->parent)
        if (const cancel_reason reason = call.tree->parent->gave_up; reason != cancel_reason::none)
            call.gave_up.store(reason, std::memory_order_relaxed);
}

void forbid_repeats_around(execution& call) noexcept
{
    for (execution* each = &call; each && each->repeat == repeat_rule::allowed; each = parent_of(*each))
        each->repeat = repeat_rule::forbidden_inside;
}

void pass_on_failure(execution& nested)
{
    const failure& why = nested.failure();
    nested.tree->parent->verdict.note_nested_failure(why);
    if (why.retries_used_up)
        for (execution* around = parent_of(nested); around; around = parent_of(*around))
            around->tree->has_retried = true;
}

void note_wait_begun(execution& call) noexcept
{
    for (execution* each = &call; each; each = parent_of(*each))
        each->waits.fetch_add(1, std::memory_order_relaxed);
}

void add_time_waited(execution& call, duration waited)
{
    call_tree::of(call);
    for (execution* each = &call; each; each = each->tree->parent) {
        each->tree->waited += waited;
        if (!each->tree->is_nested() && each->tree->parent &&
            !each->tree->parent->pause->tasks->pass_on_wait(waited))
            return;
    }
}

bool is_abandonable(const execution& call) noexcept
{
    return call.tree->detachable_task != nullptr;
}

bool is_inside_task(const execution& call) noexcept
{
    const execution* each = &call;
    while (each && each->tree->role != call_role::task)
        each = each->tree->parent;
    return each != nullptr;
}

// An outer call's mark counts only if another of its attempts made it. Calls that follow one another inside
// one attempt are different calls, and not repeats.
bool has_mark(execution& call, const void* token) noexcept
{
    for (execution* from = &call; from; from = parent_of(attempt_counter(*from))) {
        const auto& marks = attempt_counter(*from).tree->marks;
        const auto found = std::ranges::find(marks, token, &call_tree::mark::token);
        if (found != marks.end() && (from == &call || found->attempt != from->attempts_made))
            return true;
    }
    return false;
}

std::shared_ptr<void> notify_on_abandonment(execution& call, std::function<void()> notice)
{
    const auto conclude_and_notify = [&call, notice = std::move(notice)] {
        // A wait of our own ends at once, and the stage then sees the real ending.
        if (is_in_our_wait(call))
            return;
        call.time = unread;
        call.verdict.interrupt(call.status());
        notice();
    };
    auto kept = std::make_shared<std::function<void()>>(conclude_and_notify);
    add_and_prune(call.tree->detachable_task->tree->abandonment_notices, kept,
                  [](const auto& each) { return each.expired(); });
    return kept;
}

void leave_local_to_abandoned_work(execution& call)
{
    local_stack::node* const local = call.locals.unlink_top();
    // The local may hold a `time_limit`, which must leave the chain now and not touch the call later.
    while (call.owns_limit() && call.limit->depth >= local->depth)
        std::exchange(call.limit, call.limit->outer)->owner = nullptr;
    const std::shared_ptr<void> owner(local,
                                      [stages = call.stages->shared_from_this()](local_stack::node* kept) {
                                          kept->type->destroy(kept, false);
                                      });
    for (const call_tree::abandoned_work& each : call.tree->abandoned | std::views::reverse) {
        if (each.number <= local->abandoned_before)
            break;
        if (const auto kept = each.kept.lock())
            kept->add(owner);
    }
}

} // namespace detail

void call_context::note_retrying()
{
    detail::call_tree::of(attempt_counter(detail::execution::of(*this))).has_retried = true;
}

bool call_context::is_first_time(const void* token)
{
    using namespace detail;
    const bool is_first = !has_seen(token);
    for (execution* from = &execution::of(*this); from; from = parent_of(attempt_counter(*from))) {
        auto& marks = call_tree::of(attempt_counter(*from)).marks;
        const auto found = std::ranges::find(marks, token, &call_tree::mark::token);
        if (found != marks.end() || marks.size() == most_marks)
            marks.erase(found != marks.end() ? found : marks.begin());
        marks.push_back({token, from->attempts_made});
    }
    return is_first;
}

} // namespace breakwater
