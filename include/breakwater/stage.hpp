#pragma once

#include <breakwater/call_context.hpp>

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
    explicit stage(std::string_view name) : name_(name) {}
    stage(const stage&) = delete;
    stage& operator=(const stage&) = delete;
    virtual ~stage() = default;

    const std::string& name() const noexcept { return name_; }

    /// The call is on its way in. If this turns it back, `leave` is not called.
    virtual step enter(call_context& /*call*/) { return step::inward; }

    /// The call is on its way out. Send it inward to make another attempt.
    virtual step leave(call_context& /*call*/) { return step::outward; }

    /// A wait is over. Not called if cancellation or a deadline ended it: the call then goes outward.
    virtual step resume(call_context& /*call*/) { return step::inward; }

private:
    friend struct detail::plan;
    template <class Local>
    friend class stateful_stage;

    std::string name_;
    std::size_t local_room_ = 0;
};

/// A stage that keeps a `Local` for each call.
///
/// The local is destroyed however the call leaves the stage, even when its coroutine is destroyed, so its
/// destructor is the place to give back a permit.
template <class Local>
class stateful_stage : public stage {
public:
    explicit stateful_stage(std::string_view name) : stage(name)
    {
        static_assert(alignof(Local) <= detail::local_stack::alignment,
                      "breakwater: a stage's local may need no stricter alignment than a pointer");
        local_room_ = detail::local_stack::room_for<Local>;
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
};

} // namespace breakwater
