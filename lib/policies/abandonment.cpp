#include "abandonment.hpp"

#include "call/forking.hpp"
#include "call/keep_list.hpp"
#include "runtime/runtime.hpp"

#include <optional>

namespace breakwater::detail {
namespace {

/// Everything that the inner stages and the call need, in the order in which they need it.
struct detached_call {
    detached_call(forking from, const time_limit::terms& terms)
        : stages(from.stages().shared_from_this()),
          executor(from.executor()),
          options(from.options() ? std::optional(kept_options(from.options()->as_given())) : std::nullopt),
          work(from.work().fork(true)),
          call(from.detach(*stages, *work, executor, options ? &*options : nullptr, terms))
    {
    }

    shared_plan stages;
    std::shared_ptr<keep_list> kept;
    asio::any_io_executor executor;
    std::optional<kept_options> options;
    std::unique_ptr<job> work;
    walk::handle call;
    std::shared_ptr<waiter> on_end;
    bool has_ended = false;
};

} // namespace

asio::awaitable<void> run_abandonable(walk& call, const time_limit::terms& terms)
{
    co_await asio::this_coro::throw_if_cancelled(false);
    const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
    const forking outer(call);
    const auto detached = std::make_shared<detached_call>(outer, terms);
    walk& inner = *detached->call;
    start_thread(detached->executor, forking::drive(inner),
                 [own = detached](const std::exception_ptr& /*none*/) mutable {
                     own->has_ended = true;
                     const std::shared_ptr<waiter> waiting = std::move(own->on_end);
                     own.reset(); // so that nothing of the call's outlasts its return
                     if (waiting)
                         waiting->resume_here();
                 });

    while (!detached->has_ended) {
        if (call.is_cancelled())
            forking::dismiss(inner);
        // A wait of our own ends at once, and knows best whose fault that was.
        const bool is_cut_off = state.cancelled() != asio::cancellation_type::none;
        if (detached->has_ended || (is_cut_off && !forking::is_parked(inner)))
            break;
        const auto wait = std::make_shared<waiter>(call.runtime(), detached->executor, never);
        detached->on_end = wait;
        state.slot().assign([wait](asio::cancellation_type /*any*/) { wait->wake(); });
        co_await wait->wait();
    }

    outer.set_waited(inner.waited());
    if (detached->has_ended) {
        outer.take_in(inner);
        outer.adopt(inner);
        co_return;
    }
    // From here on, the caller no longer holds `run()` open for it.
    detached->kept = std::make_shared<keep_list>();
    detached->kept->add(std::make_shared<asio::any_io_executor>(
        asio::prefer(detached->executor, asio::execution::outstanding_work.tracked)));
    outer.abandon(inner, detached->kept);
}

} // namespace breakwater::detail
