#include "harness.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>

namespace bench {

awaitable<int> ready()
{
    co_return 1;
}

awaitable<large> ready_large()
{
    co_return large{1};
}

awaitable<int> suspends()
{
    co_await asio::post(asio::use_awaitable);
    co_return 1;
}

awaitable<int> throws()
{
    co_await asio::this_coro::cancellation_state;
    throw boost::system::system_error(asio::error::connection_reset);
}

awaitable<int_result> returns_error()
{
    co_return bw::error_code(asio::error::connection_reset);
}

void place::run(awaitable<void> work, asio::cancellation_slot slot)
{
    asio::co_spawn(ex, std::move(work),
                   asio::bind_cancellation_slot(slot, [](const std::exception_ptr& thrown) {
                       if (thrown)
                           std::rethrow_exception(thrown);
                   }));
    context.restart();
    context.run();
}

} // namespace bench
