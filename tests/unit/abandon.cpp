#include "support/service.hpp"

TEST_SUITE_BEGIN("abandon");

TEST_CASE_FIXTURE(world, "it returns at the deadline, and keeps the callable until the call has ended")
{
    const auto state = std::make_shared<int>(0);
    const auto make = [&] {
        auto resolve = [state]() -> awaitable<int> {
            *state = co_await deaf(gives(7, 30s));
            co_return 7;
        };
        return bw::timeout{ex, 1s, {.abandon = true}}(resolve);
    };
    const auto call = finish(make());
    CHECK(call->code() == bw::errc::timed_out);
    CHECK(call->details().kind == bw::ending::failure);
    CHECK(call->ended_at == 1s);
    CHECK(state.use_count() == 2);
    time.run();
    CHECK(*state == 7);
    CHECK(state.use_count() == 1);
}

TEST_CASE_FIXTURE(world,
                  "a call that ends in time gives its own ending, and one that heeds cancellation gets it")
{
    const bw::timeout limit{ex, 1s, {.abandon = true}};
    CHECK(finish(limit(gives(7, 10ms)))->value == 7);
    CHECK(finish(limit(fails(10ms)))->code() == broken);
    service backend{*this, hanging()};
    CHECK(finish(limit(backend.call()))->code() == bw::errc::timed_out);
    const auto cancelled = start(limit(backend.call()));
    cancel(*cancelled);
    CHECK(cancelled->code() == aborted);
    CHECK(backend.cancelled == 2);
}

TEST_CASE_FIXTURE(world, "cancellation and outer deadlines do not wait either")
{
    const bw::timeout limit{ex, 1h, {.abandon = true}};
    const auto cancelled = start(limit(deaf(gives(1, 30s))));
    cancel(*cancelled);
    CHECK(cancelled->code() == aborted);
    const auto impatient = finish(limit(deaf(gives(1, 30s)), {.deadline = time.now() + 1s}));
    CHECK(impatient->ended_at == 1s);
    CHECK(impatient->details().kind == bw::ending::rejection);
}

TEST_CASE_FIXTURE(world,
                  "work inside two abandoning timeouts still knows the deadline of a call that is gone")
{
    const bw::timeout inner{ex, 1h, {.abandon = true}};
    const bw::timeout patient{ex, 2h};
    std::string blamed;
    const auto wait_then_call = [&]() -> awaitable<int> {
        co_await deaf(gives(1, 5s));
        try {
            co_return co_await patient(gives(1));
        } catch (const bw::error& error) {
            blamed = error.details().policy;
            throw;
        }
    };
    const auto inside = [&] { return inner(wait_then_call); };
    CHECK(finish(bw::timeout{ex, 1s, {.name = "outer", .abandon = true}}(inside))->ended_at == 1s);
    time.run();
    CHECK(blamed == "outer");
}

TEST_CASE_FIXTURE(world, "work that abandoned work abandons in turn keeps the outer permit")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 1}};
    const bw::timeout first{ex, 1s, {.abandon = true}};
    const bw::timeout second{ex, 2s, {.abandon = true}};
    const auto stuck = [&] { return deaf(seats(second(deaf(gives(1, 30s))))); };
    CHECK(finish(seats(first(stuck)))->ended_at == 1s);
    time.advance(20s);
    CHECK(seats.running() == 1);
    time.run();
    CHECK(seats.running() == 0);
}

TEST_CASE_FIXTURE(world, "a breaker inside it judges the loser of a hedge")
{
    const bw::circuit_breaker breaker{ex, {.trip = bw::consecutive_failures{1}}};
    const auto guard = bw::pipeline_builder{ex}
                           .hedge({.after = 5s})
                           .timeout(bw::timeout{ex, 1h, {.abandon = true}})
                           .circuit_breaker(breaker)
                           .build();
    const auto first_is_stuck = [](bw::attempt attempt) {
        return attempt.number == 1 ? deaf(gives(1, 30s)) : gives(2, 10ms);
    };
    CHECK(finish(guard(first_is_stuck))->value == 2);
    CHECK(breaker.state() == bw::circuit_state::open);
}

TEST_CASE_FIXTURE(world, "permits are kept until the call really ends")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 1}};
    const bw::timeout limit{ex, 1s, {.abandon = true}};
    const auto stuck = [] { return deaf(gives(1, 30s)); };
    SUBCASE("outside it")
    {
        finish(bw::pipeline_builder{ex}.bulkhead(seats).timeout(limit).build()(stuck));
    }
    SUBCASE("inside it")
    {
        finish(bw::pipeline_builder{ex}.timeout(limit).bulkhead(seats).build()(stuck));
    }
    SUBCASE("nested by hand, with a gather between")
    {
        finish(seats(bw::gather(limit(stuck))));
    }
    CHECK(time.elapsed() == 1s);
    time.advance(28s);
    CHECK(seats.running() == 1);
    time.advance(1s);
    CHECK(seats.running() == 0);
}

TEST_CASE_FIXTURE(world, "each retried attempt keeps its own permit, and the breaker hears at the deadline")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 5}};
    const bw::circuit_breaker breaker{ex, small_breaker()};
    const auto guarded = bw::pipeline_builder{ex}
                             .retry(plain_retry(3, 0s))
                             .circuit_breaker(breaker)
                             .bulkhead(seats)
                             .timeout(1s, {.abandon = true})
                             .build();
    service backend{*this, [](int number) { return deaf(gives(1, number == 1 ? 20s : 9s)); }};
    CHECK(finish(guarded(backend.call()))->code() == bw::errc::circuit_open);
    CHECK(backend.attempts.back().number == 2);
    CHECK(seats.running() == 2);
    time.advance(8s);
    CHECK(seats.running() == 1);
    time.run();
    CHECK(seats.running() == 0);
}

TEST_CASE_FIXTURE(world, "time spent in a queue inside it is not the service's fault")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 1, .max_queued = 1}};
    start(seats(hangs()));
    const auto guarded = bw::pipeline_builder{ex}.timeout(1s, {.abandon = true}).bulkhead(seats).build();
    CHECK(finish(guarded([] { return gives(1); }))->details().kind == bw::ending::rejection);
    CHECK(seats.queued() == 0);
}

TEST_CASE_FIXTURE(world, "destroying the context ends abandoned work and gives back its permit")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 2}};
    {
        world doomed;
        const auto guarded = bw::pipeline_builder{ex}.bulkhead(seats).timeout(1s, {.abandon = true}).build();
        doomed.finish(guarded([] { return deaf(hangs()); }));
        doomed.start(guarded([] { return deaf(hangs()); }));
        CHECK(seats.running() == 2);
    }
    CHECK(seats.running() == 0);
}

TEST_CASE_FIXTURE(world, "a call that never ends trips a breaker inside it")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    const bw::timeout limit{ex, 1s, {.abandon = true}};
    const auto stuck = [] { return deaf(hangs()); };
    finish(bw::pipeline_builder{ex}.timeout(limit).circuit_breaker(breaker).build()(
        [] { return deaf(fails(2s)); }));
    time.run();
    CHECK(breaker.state() == circuit_state::closed);
    finish(limit(breaker(stuck)));
    CHECK(breaker.state() == circuit_state::open);
}

TEST_CASE_FIXTURE(world, "queueing on either side of it does not count against a breaker on either side")
{
    const bw::circuit_breaker breaker{ex, {.trip = bw::consecutive_failures{1}}};
    const bw::bulkhead seats{ex, {.max_concurrent = 1, .max_queued = 1}};
    const bw::timeout limit{ex, 300ms, {.abandon = true}};
    const auto well = [] { return deaf(gives(1, 100ms)); };
    start(seats(gives(0, 260ms)));
    SUBCASE("in a nested call")
    {
        finish(breaker(limit(seats(well))));
    }
    SUBCASE("in a hedge's branch")
    {
        finish(bw::pipeline_builder{ex}
                   .circuit_breaker(breaker)
                   .timeout(limit)
                   .hedge({.after = 1h})
                   .bulkhead(seats)
                   .build()(well));
    }
    SUBCASE("before it")
    {
        finish(bw::pipeline_builder{ex}
                   .timeout(300ms)
                   .bulkhead(seats)
                   .timeout(limit)
                   .circuit_breaker(breaker)
                   .build()(well));
    }
    CHECK(time.elapsed() == 300ms);
    time.run();
    CHECK(breaker.state() == circuit_state::closed);
}

TEST_CASE_FIXTURE(world, "a cancellation that comes while the call is starting reaches it")
{
    started<> call;
    service backend{*this, hanging()};
    const auto cancels_caller = [&]() -> awaitable<int> {
        co_await asio::this_coro::throw_if_cancelled(false);
        call->cancel();
        co_return co_await backend(bw::attempt());
    };
    call = spawn(bw::timeout{ex, 1h, {.abandon = true}}(cancels_caller));
    time.poll();
    CHECK(call->code() == aborted);
    CHECK(backend.calls() == 1);
    CHECK(backend.running == 0);
}

TEST_SUITE_END();
