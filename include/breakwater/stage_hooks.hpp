#pragma once

namespace breakwater {

/// Where a stage sends the call next.
enum class step {
    inward,  ///< To the stages inside this one, and at last to the user's call.
    outward, ///< Back to the stages around this one.
    wait,    ///< Nowhere, until the wait begun by `call_context::suspend` is over.
    run,     ///< Into a coroutine; see `call_context::run`.
    join,    ///< Nowhere, until there is news of the stage's tasks; see `task_group::join`.
};

/// Which of a stage's hooks have anything to do. A call skips the rest, which saves a virtual call each.
struct stage_hooks {
    bool enter = true;            ///< `enter`.
    bool leave_on_success = true; ///< `leave`, for a success.
    bool leave_otherwise = true;  ///< `leave`, for any other ending.
};

/// For a stage that has nothing to do on the way out, but perhaps to destroy its local.
inline constexpr stage_hooks enter_only{.leave_on_success = false, .leave_otherwise = false};

} // namespace breakwater
