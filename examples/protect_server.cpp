// A server's own protection: a load shedder, priorities, a blocking call, background work and shutting down.

#include <breakwater/breakwater.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>

#include <iostream>

namespace asio = boost::asio;
namespace bw = breakwater;
using namespace std::chrono_literals;

namespace {

int count_orders(int customer) // stands for a driver that blocks its thread
{
    return customer + 1;
}

asio::awaitable<void> warm_cache()
{
    co_return;
}

asio::awaitable<void> write_audit_log()
{
    co_return;
}

asio::awaitable<int> handle(asio::thread_pool& pool, bw::pipeline<> database, int customer)
{
    const auto ex = co_await asio::this_coro::executor;

    // [blocking]
    const auto query = [&pool, customer] {
        return bw::blocking(pool, [customer] { return count_orders(customer); });
    };
    const int orders = co_await database(query);
    // [blocking]

    // [carry]
    const bw::carried_context context = co_await bw::current_context();
    asio::co_spawn(ex, context(warm_cache()), asio::detached); // has this call's deadline and priority
    asio::co_spawn(ex, write_audit_log(), asio::detached);     // is free of them
    // [carry]
    co_return orders;
}

asio::awaitable<bool> run(asio::thread_pool& pool)
{
    const auto ex = co_await asio::this_coro::executor;
    const auto database = bw::standard_pipeline(ex, "database");
    const auto handle_request = [&] { return handle(pool, database, 41); };

    // [door]
    const auto door = bw::pipeline_builder{ex, "door"}.load_shedder().timeout(2s).build();
    const auto reply = co_await door(handle_request, {.priority = bw::priority::high}, bw::as_outcome);
    // [door]

    // [drain]
    const bw::drain_result drained = co_await door.drain(10s);
    std::cout << drained.cancelled << " calls did not finish in time\n";
    // [drain]

    const auto too_late = co_await door(handle_request, bw::as_outcome);
    co_return reply.value() == 42 && too_late.error() == bw::errc::draining;
}

} // namespace

int main()
{
    asio::io_context context(1);
    asio::thread_pool pool(2);
    bool is_right = false;
    asio::co_spawn(context, run(pool),
                   [&](const std::exception_ptr& thrown, bool result) { is_right = !thrown && result; });
    context.run();
    return is_right ? 0 : 1;
}
