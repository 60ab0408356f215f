#include "task_set.hpp"

#include <breakwater/task_group.hpp>

namespace breakwater {
namespace {

detail::task_set& tasks_of(call_context& call)
{
    return detail::task_set::of(detail::execution::of(call));
}

} // namespace

void task_group::spawn() const
{
    tasks_of(call_).spawn(detail::task_lifetime::joined);
}

void task_group::spawn_detachable() const
{
    tasks_of(call_).spawn(detail::task_lifetime::detachable);
}

step task_group::join(time_point until) const
{
    tasks_of(call_).join_until(until);
    return step::join;
}

call_context* task_group::next_ended() const
{
    return tasks_of(call_).next_ended();
}

std::int64_t task_group::spawned() const
{
    return static_cast<std::int64_t>(tasks_of(call_).spawned());
}

std::int64_t task_group::pending() const
{
    return static_cast<std::int64_t>(tasks_of(call_).pending());
}

void task_group::cancel() const
{
    tasks_of(call_).cancel(detail::cancel_reason::caller);
}

void task_group::cancel_losers() const
{
    tasks_of(call_).cancel(detail::cancel_reason::lost_hedge);
}

void task_group::adopt(call_context& task) const
{
    tasks_of(call_).adopt(detail::execution::of(task));
}

step task_group::detach() const
{
    tasks_of(call_).detach();
    return step::outward;
}

} // namespace breakwater
