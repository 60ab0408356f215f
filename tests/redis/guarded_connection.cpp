#include "real/real_time.hpp"
#include "support/valkey_server.hpp"

#include <boost/asio/detached.hpp>
#include <boost/redis/connection.hpp>

TEST_SUITE_BEGIN("guarded_redis");

TEST_CASE("a guarded Boost.Redis connection rides out a server that is frozen, killed and restarted")
{
    namespace redis = boost::redis;
    valkey_server server;
    asio::io_context context(1);
    redis::connection connection(context, redis::logger(redis::logger::level::disabled));
    redis::config settings;
    settings.addr = {"127.0.0.1", server.port()};
    settings.reconnect_wait_interval = 20ms;
    connection.async_run(settings, asio::detached);

    const bw::circuit_breaker breaker{
        context, {.trip = bw::consecutive_failures{3}, .open_for = 300ms, .trial_calls = 1}};
    const auto guarded = bw::pipeline_builder{context}
                             .circuit_breaker(breaker)
                             .timeout(200ms, {.cancellation = asio::cancellation_type::partial})
                             .build();
    const auto increment = [&]() -> awaitable<long long> {
        redis::request request;
        request.push("INCR", "counter");
        redis::response<long long> reply;
        co_await connection.async_exec(request, reply, asio::use_awaitable);
        co_return std::get<0>(reply).value();
    };
    const auto first_success = [&]() -> awaitable<long long> {
        for (int tries = 0; tries < 500; ++tries) {
            const auto result = co_await guarded(increment, bw::as_outcome);
            if (result)
                co_return result.value();
            co_await pause_for(20ms);
        }
        co_return -1;
    };
    const auto scenario = [&]() -> awaitable<void> {
        const std::shared_ptr<void> until_end(nullptr, [&](void*) { connection.cancel(); });
        CHECK(co_await first_success() == 1);

        // One call's timeout leaves the shared connection, and the next call's reply, intact.
        server.freeze();
        CHECK((co_await guarded(increment, bw::as_outcome)).error() == bw::errc::timed_out);
        server.thaw();
        CHECK(co_await first_success() == 3);

        server.kill();
        for (int i = 0; i < 3; ++i)
            CHECK(!co_await guarded(increment, bw::as_outcome));
        CHECK((co_await guarded(increment, bw::as_outcome)).error() == bw::errc::circuit_open);

        // The count starts again, so no call that had timed out was sent later.
        server.start();
        CHECK(co_await first_success() == 1);
        CHECK(breaker.state() == bw::circuit_state::closed);
    };
    run_timed(context, scenario());
}

TEST_SUITE_END();
