#include "support/service.hpp"

#include <stdexcept>

TEST_SUITE_BEGIN("hedge");

TEST_CASE_FIXTURE(world, "a quick call is not hedged")
{
    service backend{*this, healthy(49ms)};
    CHECK(finish(bw::hedge{ex, {.after = 50ms}}(backend.call()))->value == 1);
    time.run();
    CHECK(backend.calls() == 1);
    CHECK(time.elapsed() == 49ms);
}

TEST_CASE_FIXTURE(world, "the first success wins, and only the losers are cancelled")
{
    service backend{*this, [](int number) { return number == 2 ? gives(2, 70ms) : hangs(); }};
    const bw::circuit_breaker breaker{ex, {.trip = bw::consecutive_failures{1}}};
    const auto guarded = bw::pipeline_builder{ex}
                             .retry()
                             .hedge({.after = 50ms, .max_attempts = 3})
                             .circuit_breaker(breaker)
                             .build();
    const auto call = finish(guarded(backend.call()));
    CHECK(call->value == 2);
    CHECK(call->ended_at == 120ms);
    CHECK(backend.starts == times{0ms, 50ms, 100ms});
    CHECK(backend.attempts.back().number == 3);
    CHECK(backend.cancelled == 2);
    CHECK(breaker.state() == circuit_state::closed);
}

TEST_CASE_FIXTURE(world, "losers are awaited, with the callable still alive")
{
    std::size_t seen = 0;
    const auto make = [&] {
        auto call = [&seen, text = std::string(100, 'x')](bw::attempt attempt) -> awaitable<int> {
            auto work = attempt.number == 1 ? deaf(gives(1, 1s)) : gives(2);
            const int value = co_await std::move(work);
            seen += text.size();
            co_return value;
        };
        return bw::hedge{ex, {.after = 50ms}}(call);
    };
    const auto call = finish(make());
    CHECK(call->value == 2);
    CHECK(call->ended_at == 1s);
    CHECK(seen == 200);
}

TEST_CASE_FIXTURE(world, "two that finish in one turn give one winner")
{
    service backend{*this, [](int number) { return gives(number, number == 1 ? 100ms : 50ms); }};
    CHECK(finish(bw::hedge{ex, {.after = 50ms}}(backend.call()))->value == 1);
}

TEST_CASE_FIXTURE(world, "a failure starts the next attempt at once, and the last failure is the call's own")
{
    service backend{*this, [](int number) { return fails(10ms, number == 3 ? asio::error::fault : broken); }};
    CHECK(finish(bw::hedge{ex, {.after = 1s, .max_attempts = 3}}(backend.call()))->code() ==
          asio::error::fault);
    CHECK(backend.starts == times{0ms, 10ms, 20ms});
}

TEST_CASE_FIXTURE(
    world, "a failure that the predicate excludes ends the call, and is not hidden by the loser's abort")
{
    service backend{*this, [](int number) { return number == 1 ? fails(60ms) : hangs(); }};
    bw::hedge_options options{.after = 50ms, .max_attempts = 9};
    SUBCASE("excluded")
    {
        options.when = [](const bw::failure&) { return false; };
        CHECK(finish(bw::hedge{ex, options}(backend.call()))->code() == broken);
    }
    SUBCASE("by a predicate that throws")
    {
        options.when = [](const bw::failure&) -> bool { throw std::runtime_error("predicate"); };
        CHECK(finish(bw::hedge{ex, options}(backend.call()))->code() == bw::errc::exception);
    }
    CHECK(backend.calls() == 2);
    CHECK(backend.running == 0);
}

TEST_CASE_FIXTURE(world, "a hedge that is refused or has no budget leaves the first attempt be")
{
    service backend{*this, healthy(50ms)};
    const bw::retry_budget empty({.ratio = 0, .allowance = 0, .per_second = 0});
    CHECK(finish(bw::hedge{ex, {.after = 10ms, .budget = empty}}(backend.call()))->value == 1);
    const auto one_seat =
        bw::pipeline_builder{ex}.hedge({.after = 10ms}).bulkhead({.max_concurrent = 1}).build();
    CHECK(finish(one_seat(backend.call()))->value == 2);
    CHECK(backend.calls() == 2);
}

TEST_CASE_FIXTURE(world, "cancellation ends every attempt and starts no more")
{
    service backend{*this, [](int number) { return number == 1 ? fails(100ms) : hangs(); }};
    const auto call = start(bw::hedge{ex, {.after = 1s, .max_attempts = 5}}(backend.call()));
    time.advance(500ms);
    cancel(*call);
    time.advance(5s);
    CHECK(call->code() == aborted);
    CHECK(backend.calls() == 2);
}

TEST_CASE_FIXTURE(world, "a timeout around it trips the breaker inside, and no hedge starts at the deadline")
{
    service backend{*this, hanging()};
    const bw::circuit_breaker breaker{ex, {.trip = bw::consecutive_failures{1}}};
    const auto guarded = bw::pipeline_builder{ex}
                             .timeout(1s)
                             .hedge({.after = 500ms, .max_attempts = 5})
                             .circuit_breaker(breaker)
                             .build();
    CHECK(finish(guarded(backend.call()))->code() == bw::errc::timed_out);
    CHECK(backend.calls() == 2);
    CHECK(breaker.state() == circuit_state::open);
}

TEST_CASE_FIXTURE(world, "a measured quantile replaces the fixed delay")
{
    const bw::hedge hedge{ex, {.after = 1h, .quantile = 0.9}};
    for (int i = 0; i < 100; ++i)
        finish(hedge([i] { return gives(1, (i + 1) * 1ms); }));
    service backend{*this, [](int number) { return number == 1 ? hangs() : gives(2); }};
    finish(hedge(backend.call()));
    CHECK(backend.starts.at(1) - backend.starts.at(0) == 91ms + 1ns);

    // A hedge would begin 9 ms before the deadline, and the usual call takes 51.
    service hopeless{*this, hanging()};
    finish(hedge(hopeless.call(), {.deadline = time.now() + 100ms}));
    CHECK(hopeless.calls() == 1);
}

TEST_CASE_FIXTURE(world, "the retries and hedges of one pipeline share one budget, earned once for each call")
{
    const auto guarded =
        bw::pipeline_builder{ex}.retry({.backoff = bw::constant_backoff{0s}}).hedge().build();
    service backend{*this, failing()};
    for (int i = 0; i < 2000; ++i)
        start(guarded(backend.call(), bw::as_outcome));
    CHECK(std::abs(backend.calls() - (2000 + 400 + 100)) <= 1);
}

TEST_CASE_FIXTURE(world, "a result may be void or move-only")
{
    const bw::hedge hedge{ex, {.after = 1ms}};
    const auto owned = []() -> awaitable<std::unique_ptr<int>> {
        co_return std::make_unique<int>(co_await gives(7, 5ms));
    };
    CHECK(**finish(hedge(owned))->value == 7);
    CHECK(finish(hedge([] { return sleep(5ms); }))->value.has_value());
}

TEST_CASE_FIXTURE(world, "attempts one after another are the service's time, and the cause of a timeout")
{
    const bw::hedge hedge{ex, {.after = 10s, .max_attempts = 5}};
    const auto call = finish(bw::timeout{ex, 350ms}(hedge([] { return fails(100ms); })));
    CHECK(call->details().kind == bw::ending::failure);
    CHECK(call->details().cause.code == broken);
}

TEST_CASE_FIXTURE(world, "an update does not refill a lone hedge's budget")
{
    const bw::hedge hedge{ex};
    service backend{*this, failing()};
    const auto hedges_of = [&](int calls) {
        const int before = backend.calls();
        for (int i = 0; i < calls; ++i)
            finish(hedge(backend.call()));
        return backend.calls() - before - calls;
    };
    CHECK(hedges_of(200) < 200);
    hedge.update({.after = 1s});
    CHECK(hedges_of(50) <= 11);
}

TEST_CASE_FIXTURE(world, "a burst of slow calls is hedged only from what the budget has saved")
{
    const bw::retry_budget budget{{.allowance = 10, .per_second = 0}};
    const bw::hedge hedge{ex, {.budget = budget}};
    service backend{*this, healthy(1s)};
    for (int i = 0; i < 500; ++i)
        start(hedge(backend.call()));
    time.run();
    CHECK(backend.calls() == 510);
}

TEST_SUITE_END();
