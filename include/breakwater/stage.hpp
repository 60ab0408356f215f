#pragma once

#include <breakwater/call_context.hpp>
#include <breakwater/description.hpp>
#include <breakwater/subscription.hpp>

#include <concepts>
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
    explicit stage(std::string_view name, stage_hooks hooks = {}) : name_(name), hooks_(hooks) {}
    stage(const stage&) = delete;
    stage& operator=(const stage&) = delete;
    virtual ~stage() = default;

    const std::string& name() const noexcept { return name_; }

    stage_hooks hooks() const noexcept { return hooks_; }

    /// The call is on its way in. If this turns it back, `leave` is not called.
    virtual step enter(call_context& /*call*/) { return step::inward; }

    /// The call is on its way out. Send it inward to make another attempt.
    virtual step leave(call_context& /*call*/) { return step::outward; }

    /// A wait or a join is over. If cancellation or a deadline ended a wait, the call goes outward instead.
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

    // These tell a `keyed` policy that is full which key to forget.

    /// False while replacing this stage with a new one would let through calls that it would refuse.
    virtual bool is_at_rest() { return true; }

    /// True if the stage is at rest, but has counted something that may soon make it refuse calls.
    virtual bool has_history() { return false; }

    /// Whether a new key is refused when no key can be forgotten. If not, its calls get a temporary stage.
    virtual bool guards_a_quota() const { return true; }

private:
    std::string name_;
    stage_hooks hooks_;
};

/// A base for objects that a stage makes for single calls. `new` then takes their memory from a cache that
/// each thread has.
using pooled_object = detail::recycled;

/// A stage that keeps a `Local` for each call.
///
/// The local is destroyed however the call leaves the stage, even when its coroutine is destroyed, so its
/// destructor is the place to give back a permit. If work inside the stage was abandoned, the local is kept
/// until that work ends, so its destructor must not use the call. To have it destroyed at once instead, give
/// it the member `static constexpr bool ends_with_call = true`.
template <class Local>
class stateful_stage : public stage {
public:
    using stage::stage;

protected:
    /// Makes this call's local, in place of any that it has.
    template <class... Args>
        requires std::constructible_from<Local, Args...>
    static Local& emplace_local(call_context& call, Args&&... args)
    {
        detail::execution& state = detail::execution::of(call);
        if (state.locals.has_from(state.fsm.depth())) [[unlikely]]
            state.release_locals_from(state.fsm.depth());
        return state.locals.push<Local>(state.fsm.depth(), std::forward<Args>(args)...);
    }

    /// This call's local, or null if it has none yet.
    static Local* local(call_context& call) noexcept
    {
        const detail::execution& state = detail::execution::of(call);
        return state.locals.has_from(state.fsm.depth()) ? &state.locals.top()->get<Local>() : nullptr;
    }

    /// This stage's local, for a second stage that always stands directly inside it.
    static Local& local_from_inside(call_context& call) noexcept
    {
        const detail::execution& state = detail::execution::of(call);
        auto* const top = state.locals.top();
        return (state.locals.has_from(state.fsm.depth()) ? top->below : top)->template get<Local>();
    }

    /// The nearest `Local` that `test` accepts, of this call or of a guarded call around it; or null. It
    /// shows a stage that a call is using the stage again from inside.
    template <std::predicate<Local&> Test>
    static Local* find_local(call_context& call, Test test)
    {
        for (auto* around = &detail::execution::of(call); around; around = detail::parent_of(*around))
            for (auto* each = around->locals.top(); each; each = each->below)
                if (Local* const found = each->template get_if<Local>(); found && test(*found))
                    return found;
        return nullptr;
    }
};

} // namespace breakwater
