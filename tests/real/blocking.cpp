// Blocking functions on a pool of real threads.

#include "real_time.hpp"

#include <breakwater/testing.hpp>

#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_future.hpp>

#include <latch>
#include <stdexcept>
#include <thread>

namespace {

struct one_worker {
    one_worker() = default;
    one_worker(const one_worker&) = delete;
    one_worker& operator=(const one_worker&) = delete;
    ~one_worker() { pool.join(); }

    /// Keeps the pool's thread busy until `release` is counted down.
    void occupy_pool()
    {
        asio::post(pool, [this] { release.wait(); });
    }

    template <class T>
    T run(awaitable<T> scenario)
    {
        std::optional<T> result;
        const auto keep = [&]() -> awaitable<void> { result.emplace(co_await std::move(scenario)); };
        asio::co_spawn(context, keep(), must_not_throw);
        context.restart();
        context.run();
        return std::move(*result);
    }

    asio::io_context context{1};
    std::latch release{1};
    asio::thread_pool pool{1};
};

} // namespace

TEST_SUITE_BEGIN("blocking");

TEST_CASE_FIXTURE(one_worker, "a function runs on the pool, and its value or exception comes home")
{
    const auto scenario = [&]() -> awaitable<bool> {
        const auto ran_on = co_await bw::blocking(
            pool, [] { return std::make_unique<std::thread::id>(std::this_thread::get_id()); });
        CHECK(*ran_on != std::this_thread::get_id());
        int tries = 0;
        const auto flaky = [&] {
            if (++tries < 3)
                throw std::runtime_error("down");
        };
        const bw::retry again{context};
        co_await again([&] { return bw::blocking(pool, flaky); });
        CHECK(tries == 3);
        co_return context.get_executor().running_in_this_thread();
    };
    CHECK(run(scenario()));
}

TEST_CASE_FIXTURE(one_worker,
                  "a function whose time runs out in the queue never starts, and is not the service's fault")
{
    for (const bool abandon : {false, true}) {
        const bw::circuit_breaker breaker{context};
        const auto guarded = bw::pipeline_builder{context}
                                 .circuit_breaker(breaker)
                                 .timeout(10ms, {.abandon = abandon})
                                 .build();
        std::latch stuck(1);
        asio::post(pool, [&] { stuck.wait(); });
        std::atomic<int> starts = 0;
        for (int i = 0; i < 8; ++i)
            CHECK(run(guarded([&] { return bw::blocking(pool, [&] { return ++starts; }); }, bw::as_outcome))
                      .error() == bw::errc::timed_out);
        stuck.count_down();
        asio::post(pool, asio::use_future).get();
        CHECK(starts == 0);
        CHECK(breaker.state() == bw::circuit_state::closed);
    }
}

TEST_CASE_FIXTURE(one_worker, "a function does not start past its deadline, though the event loop is stuck")
{
    occupy_pool();
    bool has_started = false;
    const bw::timeout limit{context, 10ms};
    asio::co_spawn(context, limit(bw::blocking(pool, [&] { has_started = true; })), asio::detached);
    context.poll();
    std::this_thread::sleep_for(20ms);
    release.count_down();
    asio::post(pool, asio::use_future).get();
    context.run();
    CHECK(!has_started);
}

TEST_CASE_FIXTURE(one_worker, "higher priorities start first")
{
    occupy_pool();
    std::string order;
    const bw::pipeline<> plain;
    for (const bw::priority rank :
         {bw::priority::low, bw::priority::normal, bw::priority::critical, bw::priority::high}) {
        const auto call = [&, rank] {
            return bw::blocking(pool, [&, rank] { order += to_string(rank).front(); });
        };
        asio::co_spawn(context, plain(call, {.priority = rank}), must_not_throw);
    }
    context.poll();
    release.count_down();
    context.run();
    CHECK(order == "chnl");
}

TEST_CASE_FIXTURE(one_worker, "a timeout asks a running function to stop, and waits for it")
{
    const auto until_stopped = [](const std::stop_token& stop) {
        while (!stop.stop_requested())
            std::this_thread::sleep_for(1ms);
        return 7;
    };
    CHECK(run(bw::timeout{context, 200ms}(bw::blocking(pool, until_stopped))) == 7);
}

TEST_CASE_FIXTURE(one_worker,
                  "an abandoning timeout leaves a running function behind, which keeps its permit")
{
    const bw::bulkhead seats{context};
    const auto guarded =
        bw::pipeline_builder{context}.bulkhead(seats).timeout(200ms, {.abandon = true}).build();
    const auto scenario = [&]() -> awaitable<std::int64_t> {
        const auto ended = co_await guarded([this] { return bw::blocking(pool, [this] { release.wait(); }); },
                                            bw::as_outcome);
        CHECK(ended.error() == bw::errc::timed_out);
        const std::int64_t held = seats.running();
        release.count_down();
        co_return held;
    };
    CHECK(run(scenario()) == 1);
    CHECK(seats.running() == 0);
}

TEST_CASE_FIXTURE(one_worker,
                  "under overload, the pool spends its time on functions that can still be in time")
{
    int in_time = 0;
    std::atomic<int> started = 0;
    const bw::timeout limit{context, 100ms};
    const auto work = [&] {
        ++started;
        std::this_thread::sleep_for(20ms);
    };
    const auto one_call = [&]() -> awaitable<void> {
        const bw::time_point began = bw::now(context);
        const auto ended = co_await limit(bw::blocking(pool, work), bw::as_outcome);
        in_time += ended && bw::now(context) - began < 110ms ? 1 : 0;
    };
    const auto offer = [&]() -> awaitable<bool> {
        for (int i = 0; i < 250; ++i) {
            asio::co_spawn(context, one_call(), must_not_throw);
            co_await bw::testing::sleep(4ms);
        }
        co_return true;
    };
    run(offer());
    CHECK(in_time > started / 2);
}

TEST_CASE_FIXTURE(one_worker, "slow runs of a function do not keep its quick runs from starting")
{
    const auto taking = [this](bw::duration length) {
        return bw::blocking(pool, [length] { std::this_thread::sleep_for(length); });
    };
    const auto scenario = [&]() -> awaitable<bool> {
        for (int i = 0; i < 3; ++i)
            co_await taking(350ms);
        const bw::timeout limit{context, 300ms};
        const auto [first, second, third] =
            co_await bw::gather(limit(taking(5ms)), limit(taking(5ms)), limit(taking(5ms)));
        co_return first && second && third;
    };
    CHECK(run(scenario()));
}

TEST_CASE_FIXTURE(one_worker, "on virtual time, a blocking function takes no time unless it is stuck")
{
    bw::testing::virtual_time time{context};
    const bw::timeout limit{context, 1min, {.abandon = true}};
    const auto quick = [this] { return bw::blocking(pool, [] { std::this_thread::sleep_for(5ms); }); };
    for (int i = 0; i < 5; ++i)
        CHECK(time.run(limit(quick, bw::as_outcome)).has_value());
    CHECK(time.elapsed() == 0s);

    const auto stuck = [this] { return bw::blocking(pool, [this] { release.wait(); }); };
    CHECK(time.run(limit(stuck, bw::as_outcome)).error() == bw::errc::timed_out);
    CHECK(time.elapsed() == 1min);
    release.count_down();
    pool.join();
}

TEST_CASE_FIXTURE(one_worker, "a pool that is destroyed ends the calls in its queue")
{
    auto doomed = std::make_unique<asio::thread_pool>(1);
    doomed->stop();
    doomed->join();
    const auto call = [&] { return bw::blocking(*doomed, [] { return 1; }); };
    const auto scenario = [&]() -> awaitable<bw::error_code> {
        asio::post(context, [&] { doomed.reset(); });
        co_return (co_await bw::pipeline<>()(call, bw::as_outcome)).error();
    };
    CHECK(run(scenario()) == asio::error::operation_aborted);
}

TEST_CASE_FIXTURE(one_worker, "a context that is destroyed takes its calls out of the queue")
{
    occupy_pool();
    bool has_started = false;
    {
        asio::io_context doomed;
        asio::co_spawn(doomed, bw::blocking(pool, [&] { has_started = true; }), asio::detached);
        doomed.poll();
    }
    release.count_down();
    asio::post(pool, asio::use_future).get();
    CHECK(!has_started);
}

TEST_SUITE_END();
