#include "context_service.hpp"

#include <breakwater/detail/remote_work.hpp>

#include <boost/asio/this_coro.hpp>

namespace breakwater::detail {

asio::awaitable<void> carry_out(std::shared_ptr<remote_work> work)
{
    const asio::any_io_executor executor = co_await asio::this_coro::executor;
    const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
    const auto wait = std::make_shared<waiter>(context_service::of(executor), never);
    work->start(waker(wait));

    const auto cancel = [](remote_work* unwanted) { unwanted->cancel(); };
    std::unique_ptr<remote_work, decltype(cancel)> if_destroyed(work.get());
    if (state.slot().is_connected())
        state.slot().assign([work](asio::cancellation_type /*any*/) { work->cancel(); });
    co_await wait->begin(executor).wait<asio::any_io_executor>();
    std::ignore = if_destroyed.release();
}

} // namespace breakwater::detail
