// Calls that move to another executor to do their work, and end there.

#include "real_time.hpp"

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>

#include <stdexcept>
#include <thread>

namespace {

struct offloading {
    awaitable<int> work(bool throws = false, bw::duration takes = {})
    {
        co_await asio::post(asio::bind_executor(pool, asio::use_awaitable));
        std::this_thread::sleep_for(takes);
        if (throws)
            throw std::runtime_error("down");
        co_return 1;
    }

    /// Awaits `round(executor, number)` many times on each kind of executor, and checks where it resumes.
    template <class Round>
    void repeat(Round round)
    {
        for (const int hint : {1, 2}) {
            for (const bool on_strand : {false, true}) {
                asio::io_context context(hint);
                const asio::any_io_executor ex =
                    on_strand ? asio::any_io_executor(asio::make_strand(context)) : context.get_executor();
                int at_home = 0;
                const auto scenario = [&]() -> awaitable<void> {
                    for (int i = 0; i < rounds; ++i) {
                        std::ignore = co_await round(ex, i);
                        at_home += context.get_executor().running_in_this_thread() ? 1 : 0;
                    }
                };
                asio::co_spawn(ex, scenario(), must_not_throw);
                context.run();
                CHECK(at_home == rounds);
                drain();
            }
        }
    }

    // The pool's thread may still be inside its last post to the context.
    void drain() { asio::post(pool, asio::use_future).get(); }

    static constexpr int rounds = 100;
    asio::thread_pool pool{1};
};

} // namespace

TEST_SUITE_BEGIN("offloading");

TEST_CASE_FIXTURE(offloading, "a gather's calls")
{
    repeat([&](const auto&, int i) { return bw::gather(work(), work(i % 2 == 0), work(), work()); });
}

TEST_CASE_FIXTURE(offloading, "a call that ends at about its deadline")
{
    for (const bool abandon : {false, true}) {
        repeat([&](const auto& ex, int i) {
            const auto guarded =
                bw::pipeline_builder{ex}.timeout(200us, {.abandon = abandon}).circuit_breaker().build();
            return guarded([this, i] { return work(i % 2 == 0, i * 2us); }, bw::as_outcome);
        });
    }
}

TEST_CASE_FIXTURE(offloading, "a hedge's attempts")
{
    repeat([&](const auto& ex, int i) {
        return bw::hedge{ex, {.after = 100us}}([this, i] { return work(i % 2 == 0, i * 1us); },
                                               bw::as_outcome);
    });
}

TEST_CASE_FIXTURE(offloading, "a fallback")
{
    repeat([&](const auto& ex, int i) {
        const auto guarded =
            bw::pipeline_builder{ex}.timeout(1min).fallback([this, i] { return work(i % 2 == 0); }).build();
        return guarded([this] { return work(true); }, bw::as_outcome);
    });
}

TEST_CASE_FIXTURE(offloading, "a call with no deadline")
{
    repeat([&](const auto& ex, int i) { return bw::bulkhead{ex}(work(i % 2 == 0), bw::as_outcome); });
}

TEST_CASE_FIXTURE(offloading, "a call on an executor of a type that the library does not know")
{
    asio::io_context context;
    const bw::circuit_breaker breaker{context};
    bool is_home = false;
    const auto scenario = [&]() -> awaitable<void> {
        co_await breaker(work());
        is_home = context.get_executor().running_in_this_thread();
    };
    asio::co_spawn(asio::prefer(asio::make_strand(context), asio::execution::outstanding_work.tracked),
                   scenario(), must_not_throw);
    context.run();
    CHECK(is_home);
    drain();
}

TEST_CASE_FIXTURE(offloading,
                  "a timeout that begins on the pool runs its call at home, and hint 1 still holds")
{
    asio::io_context context(1);
    const bw::timeout limit{context, 1min};
    const auto is_home = [&]() -> awaitable<bool> {
        co_return context.get_executor().running_in_this_thread();
    };
    const auto has_no_strand = [&]() -> awaitable<bool> {
        const auto ex = co_await asio::this_coro::executor;
        co_return ex.target<asio::io_context::executor_type>() != nullptr;
    };
    bool ran_at_home = false;
    bool is_believed = false;
    const auto scenario = [&]() -> awaitable<void> {
        co_await work();
        ran_at_home = co_await limit(is_home);
        co_await asio::post(asio::use_awaitable);
        is_believed = co_await limit(has_no_strand);
    };
    run_timed(context, scenario());
    CHECK(ran_at_home);
    CHECK(is_believed);
    drain();
}

TEST_SUITE_END();
