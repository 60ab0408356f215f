#pragma once

#include <breakwater/stage_hooks.hpp>

#include <cstdint>
#include <span>

namespace breakwater {
class stage;
}

namespace breakwater::detail {

struct stage_entry {
    stage* instance;
    stage_hooks hooks;
};

/// Where a call is among its stages, and what it does next. Stage 1 is the outermost, and the user's call
/// stands one deeper than the last stage.
class pipeline_fsm {
public:
    enum class state : unsigned char {
        starting,
        entering,     ///< Call `enter` on the stage at `depth()`.
        leaving,      ///< Call `leave` on it.
        attempting,   ///< Make an attempt.
        waiting,      ///< Wait, as the stage has asked.
        running_task, ///< Run the stage's coroutine.
        joining,      ///< Wait for the stage's `task_group`.
        finished,
    };

    /// A task starts inside the stage that spawned it, at `floor`, and finishes when it comes back there.
    explicit pipeline_fsm(std::uint32_t floor = 0) noexcept : depth_(floor), floor_(floor) {}

    state current() const noexcept { return state_; }
    std::uint32_t depth() const noexcept { return depth_; }
    std::uint32_t floor() const noexcept { return floor_; }

    /// Takes one step, past any hooks that have nothing to do.
    state resume(step next, std::span<const stage_entry> stages, bool has_succeeded) noexcept
    {
        switch (next) {
        case step::inward:
            return state_ = go_inward(stages);
        case step::outward:
            return state_ = go_outward(stages, has_succeeded);
        case step::wait:
            return state_ = state::waiting;
        case step::run:
            return state_ = state::running_task;
        default:
            return state_ = state::joining;
        }
    }

    /// For a call that has not started: lets it be seen as if it were at `depth`.
    void look_from(std::uint32_t depth) noexcept { depth_ = depth; }

private:
    state go_inward(std::span<const stage_entry> stages) noexcept
    {
        while (++depth_ <= stages.size())
            if (stages[depth_ - 1].hooks.enter)
                return state::entering;
        return state::attempting;
    }

    state go_outward(std::span<const stage_entry> stages, bool has_succeeded) noexcept
    {
        while (depth_ > floor_ + 1) {
            const stage_hooks& hooks = stages[--depth_ - 1].hooks;
            if (has_succeeded ? hooks.leave_on_success : hooks.leave_otherwise)
                return state::leaving;
        }
        depth_ = floor_;
        return state::finished;
    }

    std::uint32_t depth_;
    std::uint32_t floor_;
    state state_ = state::starting;
};

} // namespace breakwater::detail
