#pragma once

#include <breakwater/call_context.hpp>
#include <breakwater/description.hpp>
#include <breakwater/subscription.hpp>

#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace breakwater {

/// A policy's part in every call. Derive from it, or from `stateful_stage`, to write a policy of your own.
///
/// One stage serves many calls on many threads. Hooks must not block. A hook that throws fails that call.
class stage {
public:
    /// `name` is what rejections give as their policy.
    explicit stage(std::string_view name, stage_hooks hooks = {}, std::size_t local_room = 0)
        : name_(name), hooks_(hooks), local_room_(local_room)
    {
    }
    stage(const stage&) = delete;
    stage& operator=(const stage&) = delete;
    virtual ~stage() = default;

    const std::string& name() const noexcept { return name_; }

    stage_hooks hooks() const noexcept { return hooks_; }

    /// The memory that it needs in each call.
    std::size_t local_room() const noexcept { return local_room_; }

    /// The call is on its way in. If this turns it back, `leave` is not called.
    virtual step enter(call_context& /*call*/) { return step::inward; }

    /// The call is on its way out. Send it inward to make another attempt.
    virtual step leave(call_context& /*call*/) { return step::outward; }

    /// A wait is over. Not called if cancellation or a deadline ended it: the call then goes outward.
    virtual step resume(call_context& /*call*/) { return step::inward; }

    /// Cancellation or a deadline has ended the call in this stage's wait, or before it could enter. All that
    /// is left to do is to put a value in its place, if `call.may_substitute()`.
    virtual void substitute(call_context& /*call*/) {}

    /// Fills in the stage's kind, settings and live numbers.
    virtual void describe(stage_info& /*info*/) const {}

    /// Turns the bounds of what is inside this stage into those seen from outside it.
    virtual void bound(call_bounds& bounds) const { bounds.can_fail = bounds.can_be_rejected = true; }

    /// Calls `listener` for the stage's events that belong to no one call, such as changes of state.
    virtual subscription subscribe(const std::function<void(const event&)>& /*listener*/) { return {}; }

    /// False while replacing this stage with a new one would let through calls that it would refuse.
    virtual bool is_at_rest() { return true; }

private:
    std::string name_;
    stage_hooks hooks_;
    std::size_t local_room_;
};

/// A stage that keeps a `Local` for each call.
///
/// The local is destroyed however the call leaves the stage, even when its coroutine is destroyed, so its
/// destructor is the place to give back a permit.
template <class Local>
class stateful_stage : public stage {
public:
    explicit stateful_stage(std::string_view name, stage_hooks hooks = {})
        : stage(name, hooks, detail::local_stack::room_for<Local>)
    {
        static_assert(alignof(Local) <= detail::local_stack::alignment,
                      "breakwater: a stage's local may need no stricter alignment than a pointer");
    }

protected:
    /// Makes this call's local, in place of any that it has.
    template <class... Args>
        requires std::constructible_from<Local, Args...>
    static Local& emplace_local(call_context& call, Args&&... args)
    {
        return call.locals_.push<Local>(call.depth_, std::forward<Args>(args)...);
    }

    /// This call's local, or null if it has none yet.
    static Local* local(call_context& call) noexcept
    {
        return call.locals_.has(call.depth_) ? &call.locals_.top<Local>() : nullptr;
    }

    /// This stage's local, for a second stage that always stands directly inside it.
    static Local& local_from_inside(call_context& call) noexcept
    {
        return call.locals_.at<Local>(call.depth_ - 1);
    }
};

} // namespace breakwater
