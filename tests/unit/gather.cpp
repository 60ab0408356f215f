#include "support/service.hpp"

#include <ranges>

TEST_SUITE_BEGIN("gather");

TEST_CASE_FIXTURE(world, "calls run side by side, and one failure does not cancel the others")
{
    const bw::timeout limit{ex, 3s};
    const auto all = finish(
        bw::gather(gives(1, 2s), fails(50ms), limit(hangs()), sleep(1s), limit(gives(5), bw::as_outcome)));
    const auto& [value, failed, timed_out, nothing, flat] = *all->value;
    CHECK(all->ended_at == 3s);
    CHECK(value.value() == 1);
    CHECK(failed.error() == broken);
    CHECK_THROWS_AS(failed.value(), system_error);
    CHECK(timed_out.error() == bw::errc::timed_out);
    CHECK(nothing.has_value());
    CHECK(flat.value() == 5);
}

TEST_CASE_FIXTURE(world, "a range gives outcomes in its own order")
{
    const auto slower_first = [](int i) { return gives(i, (5000 - i) * 1ms); };
    const auto all = finish(bw::gather(std::views::iota(0, 5000) | std::views::transform(slower_first)));
    CHECK(std::ranges::equal(*all->value, std::views::iota(0, 5000), {},
                             [](auto& each) { return each.value(); }));
    CHECK(all->ended_at == 5s);
    CHECK(finish(bw::gather(std::vector<awaitable<int>>()))->value->empty());
}

TEST_CASE_FIXTURE(world, "cancelling the caller cancels all, waits for them, and loses no value")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 1, .max_queued = 1}};
    const auto all = start(bw::gather(gives(1), seats(hangs()), seats(hangs()), deaf(gives(4, 1s))));
    cancel(*all);
    CHECK(!all->done());
    time.run();
    const auto& [early, running, queued, late] = *all->value;
    CHECK(early.value() == 1);
    CHECK(running.error() == aborted);
    CHECK(queued.error() == aborted);
    CHECK(late.value() == 4);
    CHECK(seats.running() == 0);
}

TEST_CASE_FIXTURE(world, "an outer timeout's deadline and reason reach every branch")
{
    service backend{*this, hanging()};
    const bw::circuit_breaker breaker{ex};
    const auto all = finish(bw::timeout{ex, 1s}(bw::gather(breaker(backend.call()), hangs())));
    CHECK(std::get<0>(*all->value).error() == bw::errc::timed_out);
    CHECK(std::get<1>(*all->value).error() == bw::errc::timed_out);
    CHECK(backend.attempts.at(0).deadline == bw::time_point(1s));
}

TEST_CASE_FIXTURE(world, "a caller that was cancelled already starts no branch")
{
    service backend{*this, healthy()};
    const auto scenario = [&]() -> awaitable<error_code> {
        co_await asio::this_coro::throw_if_cancelled(false);
        co_await asio::post(asio::use_awaitable);
        const auto all = co_await bw::gather(backend({}));
        co_return std::get<0>(all).error();
    };
    const auto call = spawn(scenario());
    asio::post(ex, [&] { call->cancel(); });
    time.run();
    CHECK(call->value == aborted);
    CHECK(backend.calls() == 0);
}

TEST_CASE_FIXTURE(world, "a cancellation that comes while the branches are starting reaches those that have")
{
    std::shared_ptr<call_record> all;
    const auto gives_up = [&]() -> awaitable<void> {
        all->cancel();
        co_return;
    };
    all = spawn(bw::gather(hangs(), gives_up()));
    time.poll();
    CHECK(all->done());
}

TEST_SUITE_END();
