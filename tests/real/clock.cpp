// The deadline queue's own timer, which virtual time stands in for everywhere else.

#include "real_time.hpp"

#include <breakwater/testing.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>

#include <algorithm>
#include <atomic>
#include <thread>

#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

#include <atomic>
#include <thread>

TEST_SUITE_BEGIN("clock");

TEST_CASE("run() returns when the last call has ended, and deadlines work when it runs again")
{
    for (const int hint : {1, 2}) {
        asio::io_context context(hint);
        const bw::circuit_breaker breaker{context, {.trip = bw::consecutive_failures{1}, .open_for = 1ms}};
        const auto guarded = [&](bw::duration limit, bw::duration takes) -> awaitable<void> {
            const auto result =
                co_await breaker(bw::timeout{context, limit}(pause_for(takes)), bw::as_outcome);
            CHECK(result.has_value() == (takes < limit));
            co_await pause_for(2ms);
        };
        CHECK(run_timed(context, guarded(1h, 1ms)) < 10s);
        const auto took = run_timed(context, guarded(30ms, 1h));
        CHECK((took >= 30ms && took < 10s));
        // This one is a trial, with a lease of its own.
        CHECK(run_timed(context, guarded(1h, 1ms)) < 10s);
        CHECK(breaker.state() == bw::circuit_state::half_open);
    }
}

TEST_CASE("an idle timer that fires does not end run() under other work")
{
    asio::io_context context(1);
    bool has_finished = false;
    const auto scenario = [&]() -> awaitable<void> {
        for (const auto limit : {40ms, 20ms})
            std::ignore = co_await bw::timeout{context, limit}(pause_for(0ms), bw::as_outcome);
        co_await pause_for(80ms);
        has_finished = true;
    };
    run_timed(context, scenario());
    CHECK(has_finished);
}

TEST_CASE("a later deadline fires after an earlier one has gone")
{
    asio::io_context context(1);
    const auto scenario = [&]() -> awaitable<void> {
        std::ignore = co_await bw::timeout{context, 10ms}(pause_for(0ms), bw::as_outcome);
        const auto result = co_await bw::timeout{context, 100ms}(pause_for(20s), bw::as_outcome);
        CHECK(result.error() == bw::errc::timed_out);
    };
    const auto took = run_timed(context, scenario());
    CHECK((took >= 100ms && took < 10s));
}

TEST_CASE("a value from a call that blocked its thread past the deadline is late")
{
    asio::io_context context(1);
    const bw::circuit_breaker breaker{context, {.trip = bw::consecutive_failures{1}}};
    const auto blocks = []() -> awaitable<void> {
        std::this_thread::sleep_for(101ms);
        co_return;
    };
    run_timed(context, breaker(bw::timeout{context, 100ms}(blocks)));
    CHECK(breaker.state() == bw::circuit_state::open);
}

TEST_CASE("a thread pool joins when the last call has ended")
{
    const auto began = bw::clock_type::now();
    asio::thread_pool pool(2);
    const bw::timeout limit{pool, 1h};
    asio::co_spawn(pool, limit(pause_for(1ms)), must_not_throw);
    asio::co_spawn(asio::make_strand(pool), limit(pause_for(1ms)), must_not_throw);
    pool.join();
    CHECK(bw::clock_type::now() - began < 10s);
}

TEST_CASE("run() waits for abandoned work")
{
    for (const int hint : {1, 2}) {
        asio::io_context context(hint);
        bool has_ended = false;
        const auto deaf = [&]() -> awaitable<void> {
            co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
            co_await bw::testing::sleep(30ms); // which Asio does not count as work
            has_ended = true;
        };
        const bw::timeout limit{context, 5ms, {.abandon = true}};
        const auto scenario = [&]() -> awaitable<void> {
            const auto result = co_await limit(deaf, bw::as_outcome);
            CHECK(result.has_value() == has_ended);
        };
        run_timed(context, scenario());
        CHECK(has_ended);
    }
}

TEST_CASE("when many deadlines pass at once, the first calls end before the last are cancelled")
{
    constexpr int calls = 2000;
    asio::io_context context(1);
    const bw::pipeline<> guarded;
    const bw::time_point deadline = bw::now(context) + 500ms;
    int waiting = 0;
    int cancelled = 0;
    int ended = 0;
    int most_behind = 0;
    const auto hang = [&]() -> awaitable<void> {
        asio::steady_timer timer(context, bw::never);
        const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
        state.slot().assign([&](asio::cancellation_type) {
            most_behind = std::max(most_behind, ++cancelled - ended);
            timer.cancel();
        });
        ++waiting;
        co_await timer.async_wait(
            asio::bind_cancellation_slot(asio::cancellation_slot(), asio::as_tuple(asio::use_awaitable)));
        ++ended;
    };
    for (int i = 0; i < calls; ++i)
        asio::co_spawn(context, guarded(hang, {.deadline = deadline}), asio::detached);
    context.run();
    CHECK(ended == waiting);
    CHECK(most_behind > 0);
    CHECK(most_behind < waiting);
}

TEST_CASE("a busy context ends a mass of expired waits in a few turns")
{
    constexpr int calls = 4000;
    asio::io_context context(1);
    int ended = 0;
    int turns = 0;
    std::atomic<bool> is_busy = true;
    const auto sleeper = [&]() -> awaitable<void> {
        co_await bw::testing::sleep(1ms);
        is_busy = ++ended < calls;
    };
    const auto busy = [&]() -> awaitable<void> {
        while (is_busy) {
            ++turns;
            std::this_thread::sleep_for(10ms);
            co_await asio::post(asio::use_awaitable);
        }
    };
    for (int i = 0; i < calls; ++i)
        asio::co_spawn(context, sleeper(), must_not_throw);
    run_timed(context, busy());
    CHECK(turns < 20);
}

TEST_SUITE_END();
