// Draining calls that run on other threads.

#include "real_time.hpp"

#include <breakwater/testing.hpp>

#include <boost/asio/detached.hpp>

#include <thread>

TEST_SUITE_BEGIN("draining");

TEST_CASE("a drain cancels calls on a context for each thread, and on one that threads share")
{
    constexpr int calls = 200;
    asio::io_context first(1);
    asio::io_context second(1);
    asio::io_context shared;
    const bw::registry registry{shared};
    const auto untimed = registry.add(bw::pipeline_builder{shared, "untimed"}
                                          .bulkhead({.max_concurrent = 10, .max_queued = calls})
                                          .build());
    const auto timed = registry.add(bw::pipeline_builder{shared, "timed"}.timeout(1h).build());
    std::atomic<int> cancelled = 0;
    const auto hang_in = [&](bw::pipeline<> guard) -> awaitable<void> {
        const auto ended = co_await guard([] { return bw::testing::sleep(1h); }, bw::as_outcome);
        cancelled += ended.error() == asio::error::operation_aborted ? 1 : 0;
    };
    for (int i = 0; i < calls; ++i) {
        asio::co_spawn(first, hang_in(untimed), must_not_throw);
        asio::co_spawn(second, hang_in(timed), must_not_throw);
        asio::co_spawn(shared, hang_in(timed), must_not_throw);
    }
    std::atomic<int> started = 0;
    std::vector<std::jthread> threads;
    for (asio::io_context* context : {&first, &second, &shared, &shared}) {
        asio::post(*context, [&] { ++started; });
        threads.emplace_back([context] { context->run(); });
    }
    while (started < 4)
        std::this_thread::yield();
    std::this_thread::sleep_for(100ms);

    asio::io_context own;
    bw::drain_result result;
    asio::co_spawn(own, registry.drain(10ms),
                   [&](const std::exception_ptr&, bw::drain_result given) { result = given; });
    own.run();
    threads.clear();
    CHECK(result.cancelled == 3 * calls);
    CHECK(cancelled == 3 * calls);
}

TEST_SUITE_END();
