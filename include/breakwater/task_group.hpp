#pragma once

#include <breakwater/call_context.hpp>

#include <cstdint>

namespace breakwater {

/// Lets a stage run the stages inside it, and the user's call, several times side by side. Each run is a
/// task.
///
/// A `task_group` is only a view, so make one in each hook. All of a call's tasks and the stage's hooks run
/// on one serial executor. If the stage sends the call inward or outward while tasks still run, they are
/// first cancelled and awaited.
class task_group {
public:
    explicit task_group(call_context& call) noexcept : call_(call) {}

    /// Adds a task, which starts at the next `join`.
    void spawn() const;

    /// The same for a task that `detach` may leave behind. The user's callable must own all that it uses.
    void spawn_detachable() const;

    /// Return this from a hook. The stage's `resume` is called when a task has ended, or at `until`.
    /// Cancellation and deadlines are passed to the tasks. With detachable tasks, they also call `resume`.
    [[nodiscard]] step join(time_point until = never) const;

    /// Each task that has ended, once, in the order of their endings; then null.
    call_context* next_ended() const;

    std::int64_t spawned() const;

    /// The tasks that `next_ended` has not given yet.
    std::int64_t pending() const;

    /// Cancels the tasks that are running. They still have to be joined.
    void cancel() const;

    /// The same, because another task has succeeded. A `service_judge` then asks whether they were overdue.
    void cancel_losers() const;

    /// Ends the call with the ending and the value of a task that has ended. Then go outward.
    void adopt(call_context& task) const;

    /// Leaves the running detachable tasks to end by themselves, and ends the call as its deadline or its
    /// cancellation does. The locals of the stages around the tasks are kept until the tasks end.
    [[nodiscard]] step detach() const;

private:
    call_context& call_;
};

} // namespace breakwater
