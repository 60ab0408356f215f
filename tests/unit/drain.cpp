#include "support/load.hpp"

#include <boost/asio/detached.hpp>
#include <boost/asio/this_coro.hpp>

#include <cstdlib>

namespace {

bw::pipeline<> with_timeout(world& in, std::string_view name = "shop")
{
    return bw::pipeline_builder{in.ex, name}.timeout(1h).build();
}

awaitable<int> quick()
{
    return gives(1);
}

awaitable<int> after(bw::duration delay, awaitable<int> call)
{
    co_await sleep(delay);
    co_return co_await std::move(call);
}

} // namespace

TEST_SUITE_BEGIN("drain");

TEST_CASE_FIXTURE(world, "a drain refuses new calls, and ends when the running ones have")
{
    const auto shop = with_timeout(*this);
    const auto running = start(shop([] { return gives(1, 100ms); }));
    const auto drain = start(shop.drain(10s));
    const auto late = start(shop(quick));
    CHECK(late->code() == bw::errc::draining);
    CHECK(late->details().kind == bw::ending::rejection);
    CHECK(late->details().pipeline == "shop");
    time.run();
    CHECK(running->value == 1);
    CHECK(drain->ended_at <= 105ms);
    CHECK(drain->value->cancelled == 0);
    CHECK(finish(shop(quick))->code() == bw::errc::draining);
    CHECK(finish(with_timeout(*this)(quick))->value == 1);
}

TEST_CASE_FIXTURE(world, "an idle pipeline drains at once, and stays closed when it is replaced")
{
    const auto shop = with_timeout(*this);
    CHECK(finish(shop(quick))->value == 1);
    CHECK(start(shop.drain(10s))->done());
    const auto other = with_timeout(*this, "other");
    shop.replace(other);
    CHECK(finish(shop(quick))->code() == bw::errc::draining);
    CHECK(finish(other(quick))->value == 1);
}

TEST_CASE_FIXTURE(world, "calls that are being refused do not keep a drain waiting")
{
    const auto shop = with_timeout(*this);
    start(shop([] { return gives(1, 20ms); }));
    const auto drain = start(shop.drain(10s));
    const auto not_yet_started = shop(quick);
    time.run();
    CHECK(drain->ended_at == 20ms);
}

TEST_CASE_FIXTURE(world, "when the time is up, calls are cancelled wherever they are")
{
    const auto shop = bw::pipeline_builder{ex}
                          .retry(plain_retry(5, 10s))
                          .bulkhead({.max_concurrent = 1, .max_queued = 5})
                          .hedge({.after = 100ms})
                          .timeout(1h)
                          .build();
    service backend(*this,
                    [](int number) { return number == 1 ? fails({}, bw::errc::bad_result) : hangs(); });
    const auto in_backoff = start(shop([] { return fails(); }));
    time.advance(1s);
    const auto hedging = start(shop(hangs));
    const auto queued = start(shop(backend.call()));
    const auto drain = finish(shop.drain(1s));
    for (const auto& call : {in_backoff, hedging, queued}) {
        CHECK(call->code() == aborted);
        CHECK(call->ended_at == 2s);
    }
    CHECK(backend.calls() == 0);
    CHECK(drain->value->cancelled == 3);
    CHECK(drain->value->unfinished == 0);
}

TEST_CASE_FIXTURE(world,
                  "a call with no deadline is cancelled on a serial executor, and reported on any other")
{
    const auto shop = bw::pipeline_builder{ex}.bulkhead().build();
    asio::co_spawn(ex, shop(hangs), asio::detached);
    time.poll();
    const auto drain = finish(shop.drain(1s));
    CHECK(drain->value->cancelled == 1);
    const char* const route = std::getenv("ROUTE"); // NOLINT(concurrency-mt-unsafe): there is one thread
    CHECK(drain->value->unfinished == (route && std::string_view(route) == "default" ? 1 : 0));
}

TEST_CASE_FIXTURE(world, "a drain gives up on a call that ignores its cancellation")
{
    const auto shop = with_timeout(*this);
    const auto stubborn = start(shop([] { return deaf(gives(1, 1min)); }));
    const auto drain = finish(shop.drain(1s));
    CHECK(drain->ended_at == 2s);
    CHECK(drain->value->unfinished == 1);
    time.run();
    CHECK(stubborn->value == 1);
}

TEST_CASE_FIXTURE(world, "a drain waits for abandoned attempts, and counts those that outlast it")
{
    const auto shop = bw::pipeline_builder{ex}.timeout(1s, {.abandon = true}).build();
    start(shop([] { return deaf(gives(1, 1min)); }));
    CHECK(finish(shop([] { return deaf(gives(1, 2s)); }))->code() == bw::errc::timed_out);
    const auto drain = finish(shop.drain(5s));
    CHECK(drain->ended_at == 7s);
    CHECK(drain->value->unfinished == 1);
    time.run();
    CHECK(finish(shop.drain(5s))->value->cancelled == 0);
}

TEST_CASE_FIXTURE(world, "a drain leaves other pipelines' calls alone, and shared breakers closed")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    const auto builder =
        bw::pipeline_builder{ex}.retry(plain_retry(2, 10s)).circuit_breaker(breaker).timeout(1h);
    const auto closing = builder.build();
    const auto staying = builder.build();
    service backend(*this, [](int number) { return number == 1 ? fails() : gives(1); });
    const auto in_backoff = start(staying(backend.call()));
    const auto running = start(staying([] { return gives(1, 5s); }));
    for (int i = 0; i < 3; ++i)
        start(closing(hangs));
    CHECK(finish(closing.drain(1s))->value->cancelled == 3);
    CHECK(breaker.state() == circuit_state::closed);
    time.run();
    CHECK(running->value == 1);
    CHECK(in_backoff->ended_at == 10s);
}

TEST_CASE_FIXTURE(world, "calls inside a running call are let through, and waited for")
{
    const auto door = with_timeout(*this, "door");
    const auto shop = with_timeout(*this);
    const auto handler = [&] { return after(10ms, shop([] { return gives(1, 50ms); })); };
    const auto early = start(door(handler));
    start(shop([] { return gives(1, 20ms); }));
    const auto drain = start(shop.drain(1s));
    const auto late = start(door(handler));
    time.run();
    CHECK(early->value == 1);
    CHECK(late->code() == bw::errc::draining);
    CHECK(drain->ended_at == 60ms);
}

TEST_CASE_FIXTURE(world, "the calls inside a cancelled call stop too, but it can clean up")
{
    const auto shop = with_timeout(*this);
    const bw::retry again{ex, plain_retry(5, 1ms)};
    service backend(*this, hanging());
    bool has_cleaned_up = false;
    const auto handler = [&]() -> awaitable<int> {
        std::ignore = co_await again(backend.call(), bw::as_outcome);
        co_await asio::this_coro::reset_cancellation_state();
        has_cleaned_up = co_await shop([] { return gives(1, 100ms); }) == 1;
        co_return 0;
    };
    const auto through_shop = [&] { return shop(handler); };
    start(bw::pipeline<>()(through_shop));
    const auto drain = finish(shop.drain(1s));
    CHECK(backend.calls() == 1);
    CHECK(has_cleaned_up);
    CHECK(drain->value->unfinished == 0);
}

TEST_CASE_FIXTURE(world, "a registry drains its pipelines together, and counts the refusals")
{
    const bw::registry registry{ex};
    const auto superseded = registry.add(with_timeout(*this, "door"));
    const auto door = registry.add(with_timeout(*this, "door"));
    const auto shop = registry.add(registry.add(with_timeout(*this)));
    const auto removed = registry.add(with_timeout(*this, "removed"));
    registry.remove("removed");
    const auto handler = [&] { return after(10ms, shop(quick)); };
    const auto request = start(door(handler));
    start(superseded(hangs));
    start(shop(hangs));
    const auto drain = start(registry.drain(1s));
    CHECK(start(shop(quick))->code() == bw::errc::draining);
    CHECK(start(removed(quick))->value == 1);
    time.run();
    CHECK(request->value == 1);
    CHECK(drain->value->cancelled == 2);
    CHECK(registry.snapshot().back().rejections.at("drain") == 1);
}

TEST_CASE_FIXTURE(world, "a drain reaches calls on other contexts")
{
    const auto shop = with_timeout(*this);
    asio::io_context other(1);
    time.attach(other);
    asio::co_spawn(other, shop(hangs), asio::detached);
    time.poll();
    const auto drain = finish(shop.drain(1s));
    CHECK(drain->value->cancelled == 1);
    CHECK(drain->value->unfinished == 0);
    time.detach(other);
}

TEST_SUITE_END();
