#include "open_loop.hpp"

#include <breakwater/testing.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <traffic/chance.hpp>

namespace loopback {

awaitable<std::vector<call_record>> offer(double per_second, bw::duration length, caller call)
{
    std::vector<call_record> records;
    traffic::chance dice{1};
    for (bw::duration at{}; at < length; at += traffic::from_seconds(dice.exponential() / per_second))
        records.push_back({at});

    asio::steady_timer pace(co_await asio::this_coro::executor);
    const bw::time_point start = bw::clock_type::now();
    std::size_t ended = 0;
    for (std::size_t i = 0; i < records.size(); ++i) {
        if (start + records[i].began > bw::clock_type::now()) {
            pace.expires_at(start + records[i].began);
            co_await pace.async_wait(asio::use_awaitable);
        }
        asio::co_spawn(pace.get_executor(), call(i),
                       [&, i](const std::exception_ptr& thrown, bool was_served) {
                           records[i].took = bw::clock_type::now() - start - records[i].began;
                           records[i].was_served = !thrown && was_served;
                           ++ended;
                       });
    }
    while (ended < records.size())
        co_await bw::testing::sleep(1ms);
    co_return records;
}

void run_until_done(asio::io_context& context, awaitable<void> work)
{
    asio::co_spawn(context, std::move(work), [&](const std::exception_ptr& thrown) {
        if (thrown)
            std::rethrow_exception(thrown);
        context.stop();
    });
    context.restart();
    context.run();
}

} // namespace loopback
