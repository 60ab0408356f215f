// A load shedder on real threads, whose handlers really use the processor.

#include "real_time.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/strand.hpp>

#include <list>
#include <thread>

namespace {

/// Offers handlers of 1 ms at three times the threads' capacity, from another thread. Checks the second half.
void check_overload(int contexts, int threads_each, bool uses_strands)
{
    std::list<asio::io_context> loops;
    std::vector<asio::executor_work_guard<asio::io_context::executor_type>> guards;
    std::vector<std::jthread> threads;
    for (int i = 0; i < contexts; ++i) {
        asio::io_context& loop = loops.emplace_back(threads_each);
        guards.push_back(asio::make_work_guard(loop));
        for (int j = 0; j < threads_each; ++j)
            threads.emplace_back([&loop] { loop.run(); });
    }

    const bw::load_shedder door{loops.front()};
    const bw::time_point start = bw::clock_type::now();
    std::atomic<int> served = 0;
    std::atomic<int> late = 0;
    const auto work = []() -> awaitable<void> {
        std::this_thread::sleep_for(1ms); // blocks the thread as work would, however busy the machine is
        co_return;
    };
    const auto request = [&](bw::time_point sent) -> awaitable<void> {
        const auto ended = co_await door(work, bw::as_outcome);
        if (ended && sent > start + 2s)
            ++(bw::clock_type::now() - sent < 500ms ? served : late);
    };
    for (bw::time_point due = start; due < start + 4s; due += 1ms) {
        std::this_thread::sleep_until(due);
        for (asio::io_context& loop : loops)
            for (int i = 0; i < 3 * threads_each; ++i)
                asio::co_spawn(uses_strands ? asio::any_io_executor(asio::make_strand(loop))
                                            : loop.get_executor(),
                               request(due), must_not_throw);
    }
    guards.clear();
    threads.clear();
    // With no protection, each of these would be over four seconds late.
    CHECK(served > 200);
    CHECK(late < served);
}

} // namespace

TEST_SUITE_BEGIN("shedding");

TEST_CASE("several threads on one context")
{
    check_overload(1, 2, false);
}

TEST_CASE("several threads on one context, with a strand for each request")
{
    check_overload(1, 2, true);
}

TEST_CASE("one busy strand is not overload while the context has a thread to spare")
{
    asio::io_context context(2);
    const bw::load_shedder door{context};
    std::atomic<int> refused = 0;
    const auto request = [&](int slices) -> awaitable<void> {
        const auto work = [slices]() -> awaitable<void> {
            for (int i = 0; i < slices; ++i) {
                std::this_thread::sleep_for(i % 2 == 0 ? 30ms : 60ms);
                co_await asio::post(asio::use_awaitable);
            }
        };
        refused += co_await door(work, bw::as_outcome) ? 0 : 1;
    };
    const auto offer = [&]() -> awaitable<void> {
        for (int i = 0; i < 1000; ++i) {
            co_await pause_for(1ms);
            asio::co_spawn(asio::make_strand(context), request(0), must_not_throw);
        }
    };
    asio::co_spawn(asio::make_strand(context), request(30), must_not_throw);
    asio::co_spawn(context, offer(), must_not_throw);
    std::jthread other([&] { context.run(); });
    context.run();
    CHECK(refused == 0);
}

TEST_CASE("a context for each thread")
{
    check_overload(2, 1, false);
}

TEST_SUITE_END();
