#include "support/service.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/experimental/channel.hpp>
#include <boost/asio/steady_timer.hpp>

TEST_SUITE_BEGIN("call_options");

TEST_CASE_FIXTURE(world, "a missed per-call deadline is a rejection, unless the breaker opts to count it")
{
    auto options = small_breaker();
    const auto state_after_two = [&](const std::function<awaitable<int>()>& call) {
        const bw::circuit_breaker breaker{ex, options};
        for (int i = 0; i < 2; ++i)
            finish(breaker(call, {.deadline = bw::now(ex) + 1s}));
        return breaker.state();
    };
    const auto late = [] { return deaf(gives(1, 2s)); };
    CHECK(state_after_two(hangs) == circuit_state::closed);
    CHECK(state_after_two(late) == circuit_state::closed);
    options.count_missed_deadlines = true;
    CHECK(state_after_two(hangs) == circuit_state::open);
    CHECK(state_after_two(late) == circuit_state::open);

    const bw::bulkhead seats{ex, {.max_concurrent = 1, .max_queued = 1}};
    start(seats(hangs()));
    CHECK(state_after_two([&] { return seats(gives(1)); }) == circuit_state::closed);
}

TEST_CASE_FIXTURE(world, "every policy respects a per-call deadline")
{
    service backend{*this, failing()};
    const auto guarded = bw::pipeline_builder{ex}.retry(plain_retry(9, 2s)).timeout(1h).build();
    CHECK(finish(guarded(backend.call(), {.deadline = time.now() + 5s}))->code() == broken);
    CHECK(backend.starts == times{0s, 2s, 4s});
    CHECK(backend.attempts.back().deadline == bw::time_point(5s));

    const auto too_late = start(guarded(backend.call(), {.deadline = time.now()}));
    CHECK(too_late->code() == bw::errc::timed_out);
    CHECK(too_late->details().policy == "deadline");
    CHECK(backend.calls() == 3);
}

TEST_CASE_FIXTURE(world, "a call that must not be repeated is neither retried nor hedged, however it fails")
{
    const bw::timeout limit{ex, 1s};
    const auto repeater =
        bw::pipeline_builder{ex}.retry(plain_retry(3, 0s)).hedge({.after = 10ms}).timeout(limit).build();
    for (const auto& script : {hanging(), failing(100ms)}) {
        service backend{*this, script};
        finish(repeater(backend.call(), {.repeatable = false}));
        CHECK(backend.calls() == 1);
        finish(limit(repeater(backend.call()), {.repeatable = false}));
        CHECK(backend.calls() == 2);
        finish(repeater([&] { return limit(backend.call(), {.repeatable = false}); }));
        CHECK(backend.calls() == 3);
    }
}

TEST_CASE_FIXTURE(world, "the mark does not spread to the calls that come after it")
{
    const bw::retry retry{ex, plain_retry(3, 0s)};
    service backend{*this, failing()};
    const auto write_then_read = [&]() -> awaitable<int> {
        co_await retry([] { return gives(1); }, {.repeatable = false});
        co_return co_await retry(backend.call());
    };
    finish(retry(write_then_read));
    CHECK(backend.calls() == 3);
}

TEST_CASE_FIXTURE(world, "a deferred operation is guarded directly, and launched anew for each attempt")
{
    asio::experimental::channel<void(error_code, int)> channel(ex, 2);
    channel.try_send(broken, 0);
    channel.try_send(error_code(), 7);
    const auto guarded = bw::pipeline_builder{ex}.retry(plain_retry(2, 1s)).timeout(1s).build();
    CHECK(finish(guarded(channel.async_receive(asio::deferred)))->value == 7);

    asio::steady_timer timer(ex, bw::never);
    CHECK(finish(guarded(timer.async_wait(asio::deferred)))->code() == bw::errc::timed_out);
    const auto as_value = finish(guarded(timer.async_wait(asio::as_tuple(asio::deferred))));
    CHECK(std::get<0>(*as_value->value) == bw::errc::timed_out);
}

TEST_CASE_FIXTURE(world, "an operation whose initiation has no executor times out")
{
    const auto initiation = [this](auto handler) {
        auto slot = asio::get_associated_cancellation_slot(handler);
        slot.assign([this, handler = std::move(handler)](asio::cancellation_type) mutable {
            asio::post(ex, [handler = std::move(handler)]() mutable { handler(aborted); });
        });
    };
    auto operation =
        asio::async_initiate<const asio::deferred_t&, void(error_code)>(initiation, asio::deferred);
    CHECK(finish(bw::timeout{ex, 1s}(operation))->code() == bw::errc::timed_out);
}

TEST_CASE_FIXTURE(world, "a marked call is not hedged while it waits, or from beyond an abandoning timeout")
{
    const bw::rate_limiter pace{ex, {.limit = 1, .per = 50ms, .max_wait = 1s}};
    service backend{*this, healthy(100ms)};
    const auto post = [&] { return pace(backend.call(), {.repeatable = false}); };
    start(pace(gives(1)));
    finish(bw::hedge{ex, {.after = 20ms}}(post));
    CHECK(backend.calls() == 1);
    finish(bw::pipeline_builder{ex}.hedge({.after = 20ms}).timeout(1s, {.abandon = true}).build()(post));
    CHECK(backend.calls() == 2);
}

TEST_CASE_FIXTURE(world, "a value that is at hand answers for a missed per-call deadline")
{
    const auto impatient = [&] { return bw::call_options{.deadline = time.now() + 50ms, .key = "a"}; };
    CHECK(finish(bw::pipeline_builder{ex}.fallback(7).timeout(2s).build()(hangs, impatient()))->value == 7);
    CHECK(finish(bw::fallback{[] { return hangs(); }}(hangs, impatient()))->code() == bw::errc::timed_out);

    const bw::cache<int> cache{ex, {.fresh_for = 0s}};
    start(cache(gives(8), impatient()));
    CHECK(finish(cache(hangs, impatient()))->value == 8);
    start(cache(hangs, {.key = "a"}));
    CHECK(finish(cache(hangs, impatient()))->value == 8);
}

TEST_CASE_FIXTURE(world, "a fallback answers for a per-call deadline that has passed before the call begins")
{
    service backend{*this, healthy()};
    const auto guarded = bw::pipeline_builder{ex}.fallback(7).bulkhead().build();
    CHECK(start(guarded(backend.call(), {.deadline = time.now()}))->value == 7);
    CHECK(backend.calls() == 0);
}

TEST_CASE_FIXTURE(world, "a call that cannot be repeated runs once, whichever way its exception travels")
{
    using asio::experimental::awaitable_operators::operator||;
    const bw::circuit_breaker breaker{ex};
    service payment{*this, failing(1ms)};
    const auto pay = [&] { return breaker(payment.call(), {.repeatable = false}); };
    const auto spawned = [&] { return asio::co_spawn(ex, pay(), asio::use_awaitable); };
    const bw::retry retry{ex, plain_retry(3, 0s)};
    SUBCASE("through co_spawn")
    {
        finish(retry(spawned));
    }
    SUBCASE("in a tuple")
    {
        finish(retry([&] { return asio::co_spawn(ex, pay(), asio::as_tuple(asio::use_awaitable)); }));
    }
    SUBCASE("through an awaitable operator")
    {
        finish(retry([&] { return pay() || fails(1s); }));
    }
    SUBCASE("inside another exception")
    {
        const auto wrapped = [&]() -> awaitable<void> {
            try {
                co_await spawned();
            } catch (...) {
                std::throw_with_nested(std::runtime_error("checkout failed"));
            }
        };
        finish(retry(wrapped));
    }
    CHECK(payment.calls() == 1);

    service lookup{*this, failing(1ms)};
    finish(retry([&] { return asio::co_spawn(ex, breaker(lookup.call()), asio::use_awaitable); }));
    CHECK(lookup.calls() == 3);
}

TEST_CASE_FIXTURE(world, "inside a call that cannot be repeated, one that says it can is retried")
{
    const bw::retry retry{ex, plain_retry(3, 0s)};
    service backend{*this, failing()};
    finish(retry([&] { return retry(backend.call(), {.repeatable = true}); }, {.repeatable = false}));
    CHECK(backend.calls() == 3);
}

TEST_SUITE_END();
