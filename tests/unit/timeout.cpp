#include "support/service.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/experimental/channel.hpp>
#include <boost/asio/use_awaitable.hpp>

TEST_SUITE_BEGIN("timeout");

TEST_CASE_FIXTURE(world, "it cancels a hung call at the deadline")
{
    service backend{*this, hanging()};
    const auto call = finish(bw::timeout{ex, 500ms}(backend.call()));
    CHECK(call->code() == bw::errc::timed_out);
    CHECK(call->code() == boost::system::errc::timed_out);
    CHECK(call->ended_at == 500ms);
    CHECK(call->details().kind == bw::ending::failure);
    CHECK(call->details().policy == "timeout");
    CHECK(!call->details().cause);
    CHECK(backend.cancelled == 1);
    CHECK(backend.attempts.at(0).deadline == bw::time_point(500ms));
}

TEST_CASE_FIXTURE(world, "a call that fails fast is reported at once, with its deadline gone")
{
    const auto call = finish(bw::timeout{ex, 30s}(fails(1ms)));
    CHECK(call->code() == broken);
    time.run();
    CHECK(time.elapsed() == 1ms);
}

TEST_CASE_FIXTURE(world, "it waits for a call that ignores cancellation")
{
    const bw::timeout limit{ex, 1s};
    const auto value = finish(limit(deaf(gives(7, 60s))));
    CHECK(value->value == 7);
    CHECK(value->ended_at == 60s);

    const auto error = finish(limit(deaf(fails(2s))));
    CHECK(error->code() == bw::errc::timed_out);
    CHECK(error->details().cause.code == broken);
    CHECK_THROWS_AS(std::rethrow_exception(error->details().cause.exception), system_error);
}

TEST_CASE_FIXTURE(world, "cancellation is not taken for a timeout")
{
    int fallbacks = 0;
    const auto guarded =
        bw::pipeline_builder{ex}.fallback([&] { return ++fallbacks; }).timeout(100ms).build();
    const auto hung = start(guarded([] { return hangs(); }));
    const auto slow_to_unwind = start(guarded([] { return deaf(fails(150ms)); }));
    time.advance(10ms);
    cancel(*hung);
    cancel(*slow_to_unwind);
    time.advance(200ms);
    CHECK(hung->code() == aborted);
    CHECK(hung->details().kind == bw::ending::cancellation);
    CHECK(slow_to_unwind->code() == aborted);
    CHECK(fallbacks == 0);
}

TEST_CASE_FIXTURE(world, "a good value is delivered to a caller that has cancelled")
{
    const auto call = start(bw::timeout{ex, 5s}(deaf(gives(7, 1s))));
    cancel(*call);
    time.run();
    CHECK(call->value == 7);
}

TEST_CASE_FIXTURE(world,
                  "the chosen cancellation type reaches the call, and terminal follows if it is ignored")
{
    using enum asio::cancellation_type;
    std::vector<std::pair<asio::cancellation_type, bw::duration>> seen;
    asio::cancellation_type heeded = partial;
    const auto note = [&](asio::cancellation_type type) {
        seen.emplace_back(type, time.elapsed());
        return type & heeded;
    };
    const auto body = [&]() -> awaitable<int> {
        co_await asio::this_coro::reset_cancellation_state(note, asio::enable_total_cancellation());
        co_return co_await hangs();
    };
    const bw::timeout gentle{ex, 1s, {.cancellation = partial, .grace = 2s}};

    SUBCASE("a call with the default state sees it")
    {
        CHECK(finish(gentle(hangs()))->ended_at == 1s);
    }
    SUBCASE("heeded")
    {
        CHECK(finish(gentle(body))->code() == bw::errc::timed_out);
        time.run();
        CHECK(seen == decltype(seen){{partial, 1s}});
    }
    SUBCASE("ignored")
    {
        heeded = terminal;
        CHECK(finish(gentle(body))->code() == bw::errc::timed_out);
        CHECK(seen == decltype(seen){{partial, 1s}, {terminal, 3s}});
    }
    SUBCASE("ignored, under an outer timeout that comes before the grace ends")
    {
        heeded = terminal;
        finish(bw::pipeline_builder{ex}.timeout(2s).timeout(gentle).build()(body));
        CHECK(seen == decltype(seen){{partial, 1s}, {terminal, 2s}});
    }
    SUBCASE("through a policy nested by hand")
    {
        const bw::circuit_breaker breaker{ex};
        CHECK(finish(gentle(breaker(body)))->code() == bw::errc::timed_out);
        CHECK(seen == decltype(seen){{partial, 1s}});
    }
}

TEST_CASE_FIXTURE(world, "the caller's cancellation state and settings are as they were")
{
    const bw::timeout limit{ex, 1s};
    const auto body = []() -> awaitable<int> {
        const bool throws = co_await asio::this_coro::throw_if_cancelled();
        CHECK(throws);
        co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
        co_return co_await fails(2s);
    };
    const auto scenario = [&]() -> awaitable<void> {
        co_await asio::this_coro::reset_cancellation_state(asio::enable_total_cancellation());
        co_await asio::this_coro::throw_if_cancelled(false);
        const auto timed = co_await limit(body, bw::as_outcome);
        CHECK(timed.error() == bw::errc::timed_out);
        const auto state = co_await asio::this_coro::cancellation_state;
        const bool throws = co_await asio::this_coro::throw_if_cancelled();
        CHECK(state.cancelled() == asio::cancellation_type::none);
        CHECK(!state.slot().has_handler());
        CHECK(!throws);
        co_await hangs();
    };
    const auto call = start(scenario());
    time.advance(5s);
    call->cancel(asio::cancellation_type::total);
    time.poll();
    CHECK(call->code() == aborted);
}

TEST_CASE_FIXTURE(world, "with no timeout, the call keeps the caller's throw_if_cancelled")
{
    const bw::circuit_breaker breaker{ex};
    const auto body = []() -> awaitable<bool> { co_return co_await asio::this_coro::throw_if_cancelled(); };
    const auto scenario = [&](bool throws) -> awaitable<bool> {
        co_await asio::this_coro::throw_if_cancelled(throws);
        co_return co_await breaker(body);
    };
    CHECK(finish(scenario(false))->value == false);
    CHECK(finish(scenario(true))->value == true);
}

TEST_CASE_FIXTURE(world, "no cancellation is sent after a success")
{
    int signals = 0;
    const auto body = [&]() -> awaitable<int> {
        co_await sleep(10ms);
        const auto state = co_await asio::this_coro::cancellation_state;
        state.slot().assign([&](asio::cancellation_type) { ++signals; });
        co_return 1;
    };
    const auto call = finish(bw::timeout{ex, 1s}(body));
    time.advance(2s);
    cancel(*call);
    CHECK(call->value == 1);
    CHECK(signals == 0);
}

TEST_CASE_FIXTURE(world, "a value taken in the turn of the deadline reaches the caller")
{
    asio::experimental::channel<void(error_code, int)> channel(ex, 1);
    const auto call = start(bw::timeout{ex, 1s}(channel.async_receive(asio::use_awaitable)));
    SUBCASE("item first")
    {
        channel.try_send(error_code(), 7);
        time.jump(1s);
    }
    SUBCASE("deadline first")
    {
        time.jump(1s);
        channel.try_send(error_code(), 7);
    }
    time.poll();
    CHECK(call->value == 7);
}

TEST_CASE_FIXTURE(world, "a queued deadline does not cancel the next attempt")
{
    const auto guarded = bw::pipeline_builder{ex}.retry(plain_retry(2, 0s)).timeout(1s).build();
    service backend{*this, [](int number) { return number == 1 ? deaf(fails(999ms)) : gives(2, 500ms); }};
    const auto call = start(guarded(backend.call()));
    time.jump(1s);
    time.run();
    CHECK(call->value == 2);
    CHECK(backend.cancelled == 0);
}

TEST_CASE_FIXTURE(world, "a call that blocks past its deadline is late, though no timer ran")
{
    const auto blocks = [&]() -> awaitable<int> {
        time.jump(2s);
        co_return co_await fails();
    };
    CHECK(finish(bw::timeout{ex, 1s}(blocks))->code() == bw::errc::timed_out);
}

TEST_CASE_FIXTURE(world, "nothing new starts inside a scope that is cancelled or past its deadline")
{
    const bw::circuit_breaker breaker{ex};
    service backend{*this, healthy()};
    const auto carries_on = [&]() -> awaitable<int> {
        co_await deaf(gives(0, 2s));
        co_return co_await breaker(backend.call());
    };
    const auto cancelled = start(bw::timeout{ex, 5s}(carries_on));
    cancel(*cancelled);
    CHECK(finish(bw::timeout{ex, 1s}(carries_on))->code() == bw::errc::timed_out);
    CHECK(cancelled->code() == aborted);

    const auto inner_fallback =
        bw::pipeline_builder{ex}.timeout(1s).fallback([&] { return backend({}); }).build();
    CHECK(finish(inner_fallback([] { return hangs(); }))->code() == bw::errc::timed_out);
    CHECK(backend.calls() == 0);
}

TEST_CASE_FIXTURE(world, "a caller that was cancelled already starts nothing")
{
    service backend{*this, healthy()};
    const bw::bulkhead seats{ex, {.max_concurrent = 1}};
    const auto guarded = bw::pipeline_builder{ex}.bulkhead(seats).timeout(1s).build();
    const auto scenario = [&]() -> awaitable<int> {
        co_await asio::this_coro::throw_if_cancelled(false);
        co_await asio::post(asio::use_awaitable);
        co_return co_await guarded(backend.call());
    };
    const auto not_throwing = spawn(scenario());
    asio::post(ex, [&] { not_throwing->cancel(); });
    CHECK_NOTHROW(time.run());
    CHECK(not_throwing->code() == aborted);
    CHECK(backend.calls() == 0);
    CHECK(seats.running() == 0);
}

// In these versions `co_spawn` itself throws out of `run()`, before the library is reached.
constexpr bool co_spawn_throws = BOOST_VERSION > 108100 && BOOST_VERSION < 108600;

TEST_CASE_FIXTURE(world, "a cancellation emitted before the loop runs gives one cancelled completion" *
                             doctest::skip(co_spawn_throws))
{
    const bw::bulkhead seats{ex, {.max_concurrent = 1}};
    const auto guarded = bw::pipeline_builder{ex}.bulkhead(seats).timeout(1s).build();
    call_record call;
    const auto on_end = [&](const std::exception_ptr& thrown, int /*value*/) {
        ++call.endings;
        call.exception = thrown;
    };
    asio::co_spawn(ex, guarded(hangs), asio::bind_cancellation_slot(call.signal.slot(), on_end));
    call.cancel();
    CHECK_NOTHROW(time.poll());
    CHECK(call.code() == aborted);
    CHECK(seats.running() == 0);
}

TEST_CASE_FIXTURE(world, "the earliest of several deadlines holds, in whatever order they were set")
{
    const auto outer_first = bw::pipeline_builder{ex}
                                 .timeout(1s, {.name = "total"})
                                 .retry(plain_retry(2, 0s))
                                 .timeout(700ms)
                                 .build();
    const auto call = finish(outer_first([] { return hangs(); }));
    CHECK(call->ended_at == 1s);
    CHECK(call->details().policy == "total");

    std::vector<started<>> calls;
    for (const auto limit : {5s, 2s, 9s, 1s, 2s})
        calls.push_back(start(bw::timeout{ex, limit}(hangs())));
    time.run();
    times ended;
    for (const auto& each : calls)
        ended.push_back(each->ended_at - 1s);
    CHECK(ended == times{5s, 2s, 9s, 1s, 2s});
}

TEST_CASE_FIXTURE(world, "a duration's max() means never")
{
    time.advance(1h);
    const auto never = start(bw::timeout{ex, std::chrono::milliseconds::max()}(hangs()));
    const auto overflowing = start(bw::timeout{ex, std::chrono::hours(1'000'000'000)}(hangs()));
    const auto nearly = start(bw::timeout{ex, bw::forever - 1ns}(hangs()));
    time.run();
    CHECK(!never->done());
    CHECK(!overflowing->done());
    CHECK(!nearly->done());
    CHECK(finish(bw::timeout{ex, 1.5s}(hangs()))->ended_at == 1h + 1500ms);
}

TEST_CASE_FIXTURE(world, "an update leaves calls in flight their deadlines")
{
    const bw::timeout limit{ex, 1s};
    const auto before = start(limit(hangs()));
    limit.update(3s, {.cancellation = asio::cancellation_type::partial});
    const auto after = start(limit(hangs()));
    time.run();
    CHECK(before->ended_at == 1s);
    CHECK(after->ended_at == 3s);
}

TEST_SUITE_END();

TEST_CASE_FIXTURE(world, "a handler that a call leaves in its cancellation slot ends with the call")
{
    const auto held = std::make_shared<int>();
    const auto leaves_a_handler = [&]() -> asio::awaitable<int> {
        const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
        state.slot().assign([held](asio::cancellation_type) { ++*held; });
        co_return 1;
    };
    CHECK(finish(bw::timeout{ex, 1s}(leaves_a_handler))->value == 1);
    CHECK(held.use_count() == 1);
}
