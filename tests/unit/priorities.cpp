#include "support/load.hpp"

namespace {

using enum bw::priority;

/// Makes calls of 100 ms through `guard`, and notes the order in which they start.
struct ranked_calls {
    ranked_calls(world& home, const bw::pipeline<>& through) : in(home), guard(through) {}

    started<> add(char name, bw::priority rank, bw::time_point deadline = bw::never)
    {
        const auto work = [this, name] {
            order += name;
            return gives(1, 100ms);
        };
        return in.start(guard(work, {.deadline = deadline, .priority = rank}));
    }

    world& in;
    bw::pipeline<> guard;
    std::string order;
};

/// Calls `check` with each policy that has a queue of `places`. One call, 'a', has gone in before it.
void with_each_full_policy(int places, const std::function<void(ranked_calls&, error_code refusal)>& check)
{
    for (const bw::errc refusal : {bw::errc::bulkhead_full, bw::errc::rate_limited, bw::errc::circuit_open}) {
        CAPTURE(error_code(refusal));
        world in;
        bw::pipeline_builder builder{in.ex};
        if (refusal == bw::errc::bulkhead_full) {
            builder.bulkhead({.max_concurrent = 1, .max_queued = places});
        } else if (refusal == bw::errc::rate_limited) {
            builder.rate_limiter({.limit = 10, .burst = 1, .max_wait = 1h, .max_queued = places});
        } else {
            bw::circuit_breaker_options options = small_breaker();
            options.wait_for_verdict = true;
            options.max_waiting = places;
            const bw::circuit_breaker breaker{in.ex, options};
            trip(in, breaker);
            in.time.advance(1min);
            builder.circuit_breaker(breaker);
        }
        ranked_calls calls(in, builder.build());
        calls.add('a', normal);
        check(calls, refusal);
    }
}

} // namespace

TEST_SUITE_BEGIN("priorities");

TEST_CASE("a queue serves higher priorities first, and each priority in order")
{
    with_each_full_policy(10, [](ranked_calls& calls, error_code) {
        calls.add('f', low);
        calls.add('d', normal);
        calls.add('g', low);
        calls.add('c', high);
        calls.add('e', normal);
        calls.add('b', critical);
        calls.in.time.run();
        CHECK(calls.order == "abcdefg");
    });
}

TEST_CASE("in a full queue, the latest call of the lowest priority gives way at once")
{
    with_each_full_policy(3, [](ranked_calls& calls, error_code refusal) {
        calls.add('d', low);
        const auto latest = calls.add('x', low);
        calls.add('c', normal);
        CHECK(calls.add('y', low)->code() == refusal);
        CHECK(!latest->done());
        calls.add('b', high);
        CHECK(latest->code() == refusal);
        calls.in.time.run();
        CHECK(calls.order == "abcd");
    });
}

TEST_CASE("calls that it would go before do not make a call look too late")
{
    with_each_full_policy(100, [](ranked_calls& calls, error_code) {
        for (int i = 0; i < 50; ++i)
            calls.add('.', low);
        calls.in.time.advance(1050ms);
        const auto urgent = calls.add('!', high, calls.in.time.now() + 300ms);
        calls.in.time.run();
        CHECK(urgent->value == 1);
    });
}

TEST_CASE_FIXTURE(world, "a high priority takes a token that a costly call of a low one is waiting for")
{
    const bw::rate_limiter quota{ex, {.limit = 10, .max_wait = 1h}};
    finish(quota(gives(1), {.cost = 9}));
    const auto costly = start(quota(gives(1), {.cost = 10, .priority = low}));
    CHECK(start(quota(gives(1), {.priority = high}))->value == 1);
    time.run();
    CHECK(costly->ended_at == 1s);
}

TEST_CASE_FIXTURE(world, "a call inside another queues with its priority")
{
    ranked_calls calls(*this,
                       bw::pipeline_builder{ex}.bulkhead({.max_concurrent = 1, .max_queued = 1}).build());
    calls.add('a', normal);
    const auto ordinary = calls.add('x', normal);
    const auto inner = [&] { return calls.guard([] { return gives(2); }); };
    const auto outer = start(bw::pipeline<>()(inner, {.priority = high}));
    time.run();
    CHECK(outer->value == 2);
    CHECK(ordinary->code() == bw::errc::bulkhead_full);
}

TEST_CASE_FIXTURE(world, "among a cache's waiters, the lowest priority gives way")
{
    const bw::cache<int> cache{ex, {.max_waiting = 1}};
    service backend(*this, healthy(10ms));
    start(cache(backend.call(), {.key = "k"}));
    const auto ordinary = start(cache(backend.call(), {.key = "k"}));
    const auto urgent = start(cache(backend.call(), {.key = "k", .priority = high}));
    CHECK(ordinary->code() == bw::errc::bulkhead_full);
    time.run();
    CHECK(urgent->value);
    CHECK(backend.calls() == 1);
}

TEST_CASE_FIXTURE(world, "a cache does not make a high priority wait for a low one that is in a queue")
{
    const auto guard =
        bw::pipeline_builder{ex}.cache<int>().bulkhead({.max_concurrent = 1, .max_queued = 20}).build();
    service backend(*this, healthy(10ms));
    for (int i = 0; i < 10; ++i)
        start(guard(backend.call(), {.key = std::to_string(i)}));
    const auto background = start(guard(backend.call(), {.key = "k", .priority = low}));
    const auto urgent = start(guard(backend.call(), {.key = "k", .priority = high}));
    time.run();
    CHECK(urgent->ended_at == 20ms);
    CHECK(background->value);
}

TEST_CASE_FIXTURE(world, "a cache does not pass a low priority's rejection on to a high one")
{
    const bw::cache<int> cache{ex};
    const auto refuses_low = [](bw::attempt current) {
        return current.priority == low ? fails(5ms, bw::errc::overloaded) : gives(1);
    };
    const auto background = start(cache(refuses_low, {.key = "k", .priority = low}));
    const auto urgent = start(cache(refuses_low, {.key = "k", .priority = high}));
    time.run();
    CHECK(background->code() == bw::errc::overloaded);
    CHECK(urgent->value == 1);
}

TEST_SUITE_END();
