#include "drain.hpp"

#include "call_tree.hpp"
#include "cancel_scope.hpp"
#include "runtime/context_service.hpp"

#include <boost/asio/this_coro.hpp>

#include <algorithm>

namespace breakwater::detail {
namespace {

// Calls do not announce their end, which would cost every call something. So a drain counts them this often.
constexpr duration recount_after = std::chrono::milliseconds(5);
constexpr duration time_to_unwind = std::chrono::seconds(1);

bool is_cleanup(const execution& call) noexcept
{
    return call.tree && call.tree->role == call_role::cleanup;
}

std::int64_t count_running(const std::vector<shared_state>& pipelines)
{
    std::int64_t running = 0;
    for (const shared_state& each : pipelines)
        running += each->running_since_closed();
    return running;
}

void cancel_running(const std::vector<shared_state>& pipelines)
{
    for (const shared_state& each : pipelines)
        each->drain().is_out_of_time = true;
    for (const auto& context : context_service::all()) {
        context->visit_timers(cancel_scope::review_if_out_of_time);
        for (const shared_state& each : pipelines)
            if (each->running_since_closed() != 0)
                context->waiters().wake_all_of(&each->drain());
    }
}

} // namespace

bool passes_drain(execution& call)
{
    drain_state& drain = *call.stages->drain;
    const std::uint32_t number = drain.number;
    if (number == 0)
        return true;
    // A call inherits `drains_before` from the outermost call around it.
    if (call.drains_before < number && (!drain.is_out_of_time || is_cleanup(call))) {
        call.locals.push<drain_pass>(0, drain);
        return true;
    }
    constexpr std::string_view policy = "drain";
    call.verdict.reject(errc::draining, {policy, call.stages->name}, never, nullptr);
    if (call.stages->observed_by)
        call.publish(event_kind::rejection, policy, errc::draining);
    return false;
}

bool can_be_drained(const execution& call) noexcept
{
    return call.stages->drain && call.fsm.floor() == 0 && !is_cleanup(call);
}

bool is_past_drain(const execution& call) noexcept
{
    return can_be_drained(call) && call.stages->drain->is_out_of_time &&
           call.cancellation() == cancel_reason::none;
}

asio::awaitable<drain_result> drain_together(std::vector<shared_state> pipelines, duration allowed)
{
    const asio::any_io_executor executor = co_await asio::this_coro::executor;
    const context_clock& clock = context_service::of(executor).clock();
    const time_point deadline = later(clock.now(), allowed);
    const std::uint32_t number = ++drain_state::drains_begun;
    for (const shared_state& each : pipelines)
        each->close(number);

    while (count_running(pipelines) != 0 && clock.now() < deadline)
        co_await sleep(std::min(recount_after, deadline - clock.now()));

    drain_result result;
    result.cancelled = result.unfinished = count_running(pipelines);
    const time_point gives_up_at = later(clock.now(), time_to_unwind);
    // Again and again, because a call that is just moving between threads is in no list.
    for (duration pause = recount_after; result.unfinished != 0 && clock.now() < gives_up_at; pause *= 2) {
        cancel_running(pipelines);
        co_await sleep(std::min(pause, gives_up_at - clock.now()));
        result.unfinished = count_running(pipelines);
    }
    co_return result;
}

asio::awaitable<drain_result> drain(const shared_state& state, duration allowed)
{
    return drain_together({state}, allowed);
}

} // namespace breakwater::detail
