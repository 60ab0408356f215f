#pragma once

namespace breakwater {

/// Which of a stage's hooks have anything to do. A call skips the rest, which saves a virtual call each.
struct stage_hooks {
    bool enter = true;            ///< `enter`.
    bool leave_on_success = true; ///< `leave`, for a success.
    bool leave_otherwise = true;  ///< `leave`, for any other ending.
};

/// For a stage that has nothing to do on the way out, but perhaps to destroy its local.
inline constexpr stage_hooks enter_only{.leave_on_success = false, .leave_otherwise = false};

} // namespace breakwater
