#pragma once

#include "runtime/strand_pool.hpp"
#include "runtime/waiter.hpp"
#include "task_set.hpp"

#include <memory>
#include <optional>

namespace breakwater::detail {

/// What a call has only once its driver must suspend for something other than an attempt.
struct suspension : recycled {
    /// Whose time a wait is.
    enum class wait_kind : bool { ours, services };

    static suspension& of(execution& call)
    {
        return call.pause ? *call.pause : *(call.pause = new suspension);
    }

    std::shared_ptr<waiter> wait;
    wait_kind kind = wait_kind::ours;
    time_point wait_began;
    duration stalled{}; ///< Counts towards the next attempt's service time.

    std::optional<asio::awaitable<void>> coroutine;
    step after_coroutine = step::outward;
    end_event coroutine_ended;

    std::unique_ptr<task_set> tasks;

    strand_pool::lease strand; ///< Set while the call runs on a strand that is not its caller's.
    end_event back_from_strand;
};

inline bool is_in_our_wait(const execution& call) noexcept
{
    return call.fsm.current() == pipeline_fsm::state::waiting &&
           call.pause->kind == suspension::wait_kind::ours;
}

// Each `begin` gives the event that the driver awaits, and each `end` gives the step that follows.

async_event& begin_wait(execution& call);
void end_wait(execution& call);

async_event& begin_coroutine(execution& call);
step end_coroutine(execution& call);

/// Has a new driver on a strand carry on with the call, which nothing else may touch until the event is set.
async_event& move_to_strand(execution& call);

} // namespace breakwater::detail
