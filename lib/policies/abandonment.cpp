#include "abandonment.hpp"

#include "call/branch_group.hpp"
#include "runtime/runtime.hpp"

#include <boost/asio/co_spawn.hpp>

#include <optional>

namespace breakwater::detail {
namespace {

/// Everything that the inner stages and the call need, in the order in which they need it.
struct detached_call {
    detached_call(walk& from, const time_limit::terms& terms)
        : stages(from.stages().shared_from_this()),
          executor(from.scope_executor()),
          options(from.options() ? std::optional(*from.options()) : std::nullopt),
          work(from.work().fork(true)),
          call(from.detach(*stages, *work, executor, options ? &*options : nullptr, terms))
    {
    }

    shared_plan stages;
    std::shared_ptr<keep_list> kept = std::make_shared<keep_list>();
    asio::any_io_executor executor;
    std::optional<kept_options> options;
    std::unique_ptr<job> work;
    walk::handle call;
    waker on_end;
    bool has_ended = false;
};

} // namespace

asio::awaitable<void> run_abandonable(walk& call, const time_limit::terms& terms)
{
    co_await asio::this_coro::throw_if_cancelled(false);
    const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
    const auto detached = std::make_shared<detached_call>(call, terms);
    walk& inner = *detached->call;
    asio::co_spawn(detached->executor, run_to_end(inner), [detached](const std::exception_ptr& /*none*/) {
        detached->has_ended = true;
        detached->on_end.wake();
    });

    // A wait of our own ends at once, and knows best whose fault that was.
    while (!detached->has_ended &&
           (state.cancelled() == asio::cancellation_type::none || inner.is_parked())) {
        const auto wait = std::make_shared<waiter>(call.runtime(), detached->executor, never);
        detached->on_end = waker(wait);
        state.slot().assign([wake = detached->on_end](asio::cancellation_type /*any*/) { wake.wake(); });
        co_await wait->wait();
        if (call.is_cancelled() && !detached->has_ended)
            inner.dismiss();
    }

    call.set_waited(inner.waited());
    if (detached->has_ended) {
        call.take_in(inner);
        call.adopt(inner);
    } else {
        call.abandon(inner, detached->kept);
    }
}

} // namespace breakwater::detail
