#include "support/service.hpp"

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>

#include <algorithm>
#include <stdexcept>

namespace {

using plain_executor = asio::io_context::executor_type;
using strand_executor = asio::strand<plain_executor>;

template <class Executor>
awaitable<int, Executor> typed_hang()
{
    asio::steady_timer timer(co_await asio::this_coro::executor, bw::never);
    co_await timer.async_wait(asio::use_awaitable_t<Executor>());
    co_return 0;
}

/// What a whole pipeline, nested in a breaker and a gather, makes of a hung call on a typed executor.
template <class Executor>
bw::outcome<int> guard_typed(asio::io_context& context, const Executor& executor, int& attempts)
{
    bw::testing::virtual_time time(context);
    const bw::circuit_breaker inner{context, small_breaker()};
    const auto guarded = bw::pipeline_builder{context}
                             .fallback([] { return gives(7, 1s); })
                             .retry(plain_retry(5, 1s))
                             .timeout(1s)
                             .build();
    const auto call = [&] { return inner([&] { return ++attempts, typed_hang<Executor>(); }); };
    bw::outcome<int> result = bw::errc::bad_result;
    const auto scenario = [&]() -> awaitable<void, Executor> {
        result = co_await guarded(call, bw::as_outcome);
        if (result) {
            const auto all = co_await bw::gather(guarded(call));
            result = std::get<0>(all);
        }
    };
    asio::co_spawn(executor, scenario(), [](const std::exception_ptr& exception) { CHECK(!exception); });
    time.run();
    return result;
}

} // namespace

TEST_SUITE_BEGIN("executors");

TEST_CASE("an awaitable with a fixed executor type works on a serial executor")
{
    int attempts = 0;
    SUBCASE("a context with concurrency hint 1")
    {
        asio::io_context context(1);
        CHECK(guard_typed(context, context.get_executor(), attempts).value() == 7);
    }
    SUBCASE("a strand")
    {
        asio::io_context context;
        CHECK(guard_typed(context, strand_executor(context.get_executor()), attempts).value() == 7);
    }
    CHECK(attempts == 2);
}

TEST_CASE("elsewhere a timeout refuses it, and nothing hides the refusal")
{
    asio::io_context context;
    int attempts = 0;
    const auto result = guard_typed(context, context.get_executor(), attempts);
    CHECK(result.error() == bw::errc::exception);
    CHECK_THROWS_AS(result.value(), std::logic_error);
    CHECK(attempts == 0);
}

TEST_CASE_FIXTURE(world, "calls and callers run on the caller's strand, never on the breaker's")
{
    auto options = small_breaker();
    options.wait_for_verdict = true;
    const bw::circuit_breaker breaker{context, options};
    const auto breakers = *breaker.get_executor().target<asio::strand<asio::any_io_executor>>();
    const auto guarded = bw::pipeline_builder{ex}
                             .timeout(1h)
                             .circuit_breaker(breaker)
                             .bulkhead({.max_concurrent = 1, .max_queued = 9})
                             .build();
    trip(*this, breaker);
    time.advance(10s);
    int checks = 0;
    const auto scenario = [&](strand_executor own) -> awaitable<void> {
        const auto check = [&] {
            checks += own.running_in_this_thread() && !breakers.running_in_this_thread() ? 1 : 0;
        };
        const auto call = [&]() -> awaitable<void> {
            check();
            co_await sleep(1s);
            check();
        };
        co_await guarded(call);
        check();
    };
    for (int i = 0; i < 3; ++i) {
        const strand_executor own = asio::make_strand(context);
        asio::co_spawn(own, scenario(own), [](const std::exception_ptr& exception) { CHECK(!exception); });
    }
    time.run();
    CHECK(checks == 9);
}

TEST_CASE_FIXTURE(world, "calls that end at once do not deepen the stack, whatever they are spawned for")
{
    const auto guarded = bw::pipeline_builder{ex}.timeout(2s).hedge().timeout(1s, {.abandon = true}).build();
    std::vector<std::uintptr_t> depths;
    const auto ready = [&]() -> awaitable<int> {
        depths.push_back(reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)));
        co_return 1;
    };
    const auto scenario = [&]() -> awaitable<void> {
        for (int i = 0; i < 500; ++i) {
            auto both = bw::gather(guarded(ready), guarded(ready));
            co_await std::move(both);
        }
    };
    CHECK(!finish(scenario())->exception);
    REQUIRE(depths.size() == 1000);
    const auto [lowest, highest] = std::ranges::minmax(depths);
    CHECK(highest - lowest < 50'000);
}

TEST_SUITE_END();
