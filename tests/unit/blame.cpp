// Whose fault an ending was, however the policies are put together.

#include "support/load.hpp"

namespace {

struct blame_world : world {
    bw::circuit_breaker breaker{ex, small_breaker()};
    bw::timeout limit{ex, 1s};

    circuit_state after_two(const std::function<awaitable<int>()>& call)
    {
        finish(call());
        finish(call());
        return breaker.state();
    }

    awaitable<int> first_of(awaitable<int> call)
    {
        auto [first, second] = co_await bw::gather(std::move(call), gives(0));
        co_return first.value();
    }

    awaitable<int> after_reset(awaitable<int> call)
    {
        co_await asio::this_coro::reset_cancellation_state();
        co_return co_await std::move(call);
    }

    awaitable<bw::outcome<int>> as_value(awaitable<int> call)
    {
        return limit(std::move(call), bw::as_outcome);
    }

    static awaitable<int> unwrap(awaitable<bw::outcome<int>> call)
    {
        const bw::outcome<int> result = co_await std::move(call);
        co_return result.value();
    }

    /// Every way to put `breaker` and `limit` around `call`.
    std::function<awaitable<int>()> arrange(const std::function<awaitable<int>()>& call)
    {
        const auto stacked = [call](const bw::pipeline<>& stack) {
            return [call, stack] { return stack(call); };
        };
        const std::vector<std::function<awaitable<int>()>> ways{
            stacked(bw::pipeline_builder{ex}.circuit_breaker(breaker).timeout(limit).build()),
            stacked(bw::pipeline_builder{ex}.timeout(limit).circuit_breaker(breaker).build()),
            [this, call] { return breaker(limit(call)); },
            [this, call] { return limit(breaker(call)); },
            [this, call] { return limit(after_reset(breaker(call))); },
            [this, call] { return limit(first_of(breaker(call))); },
            [this, call] { return limit(bw::bulkhead{ex}(first_of(first_of(breaker(call))))); },
            [this, call] { return unwrap(breaker(as_value(call()))); },
        };
        return ways.at(way);
    }

    static constexpr std::size_t ways_to_arrange = 8;
    std::size_t way = 0;
};

void in_every_arrangement(const std::function<void(blame_world&)>& check)
{
    for (std::size_t way = 0; way < blame_world::ways_to_arrange; ++way) {
        CAPTURE(way);
        blame_world in;
        in.way = way;
        check(in);
    }
}

} // namespace

TEST_SUITE_BEGIN("blame");

TEST_CASE("a hung service trips the breaker")
{
    in_every_arrangement(
        [](blame_world& in) { CHECK(in.after_two(in.arrange(hangs)) == circuit_state::open); });
}

TEST_CASE("a late value is delivered, and counts against the breaker")
{
    in_every_arrangement([](blame_world& in) {
        const auto call = in.arrange([] { return deaf(gives(7, 2s)); });
        CHECK(in.finish(call())->value == 7);
        CHECK(in.finish(call())->value == 7);
        CHECK(in.breaker.state() == circuit_state::open);
    });
}

TEST_CASE("a cancelled caller does not count against the breaker")
{
    in_every_arrangement([](blame_world& in) {
        for (int i = 0; i < 3; ++i) {
            const auto call = in.start(in.arrange(hangs)());
            in.cancel(*call);
            CHECK(call->code() == aborted);
        }
        CHECK(in.breaker.state() == circuit_state::closed);
    });
}

TEST_CASE("a local rejection does not count against the breaker")
{
    in_every_arrangement([](blame_world& in) {
        const bw::bulkhead seats{in.ex, {.max_concurrent = 1}};
        in.start(seats(hangs()));
        CHECK(in.after_two(in.arrange([&] { return seats(gives(1)); })) == circuit_state::closed);
    });
}

TEST_CASE("a timeout counts only if nine tenths of its time went on the service")
{
    for (const auto queued : {90ms, 110ms, 600ms, 5000ms}) {
        CAPTURE(queued);
        in_every_arrangement([queued](blame_world& in) {
            const auto call = in.arrange([&] {
                const bw::bulkhead seats{in.ex, {.max_concurrent = 1, .max_queued = 1}};
                in.spawn(seats(gives(0, queued)));
                return [](bw::bulkhead busy) -> awaitable<int> {
                    co_await sleep(1ns);
                    co_return co_await busy(hangs());
                }(seats);
            });
            CHECK(in.after_two(call) == (queued < 100ms ? circuit_state::open : circuit_state::closed));
        });
    }
}

TEST_CASE_FIXTURE(blame_world, "a late value whose time went on the queue does not count")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 1, .max_queued = 1}};
    const auto guarded =
        bw::pipeline_builder{ex}.circuit_breaker(breaker).timeout(limit).bulkhead(seats).build();
    CHECK(after_two([&] {
              start(seats(gives(0, 900ms)));
              return guarded([] { return deaf(gives(1, 200ms)); });
          }) == circuit_state::closed);
}

TEST_CASE_FIXTURE(blame_world, "waits before a timeout began do not excuse it")
{
    const auto guarded =
        bw::pipeline_builder{ex}.retry(plain_retry(2, 10s)).circuit_breaker(breaker).timeout(limit).build();
    finish(guarded([] { return hangs(); }));
    CHECK(breaker.state() == circuit_state::open);
}

TEST_CASE_FIXTURE(blame_world, "one branch's queue does not excuse another's hung service")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 1, .max_queued = 1}};
    start(seats(hangs()));
    const auto both = [&]() -> awaitable<int> {
        co_await bw::gather(seats(gives(1)), hangs());
        co_return 0;
    };
    CHECK(after_two([&] { return breaker(limit(both)); }) == circuit_state::open);
}

TEST_CASE_FIXTURE(blame_world, "a gather that only queued is not the service's fault")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 1, .max_queued = 1}};
    start(seats(hangs()));
    CHECK(after_two([&] { return breaker(limit(first_of(seats(gives(1))))); }) == circuit_state::closed);
}

TEST_CASE_FIXTURE(blame_world, "a late value is neither retried nor replaced")
{
    service backend{*this, [](int number) { return deaf(gives(number, 2s)); }};
    const auto guarded =
        bw::pipeline_builder{ex}.fallback(0).retry(plain_retry(3, 0s)).timeout(limit).build();
    CHECK(finish(guarded(backend.call()))->value == 1);
    CHECK(backend.calls() == 1);
}

TEST_CASE_FIXTURE(blame_world, "a coroutine spawned from a guarded call is outside its scope")
{
    service backend{*this, healthy()};
    started<> independent;
    const auto spawns = [&]() -> awaitable<int> {
        independent = spawn(breaker(backend.call()));
        co_return co_await gives(1, 10ms);
    };
    finish(limit(spawns));
    CHECK(independent->value == 1);
    CHECK(backend.attempts.at(0).deadline == bw::never);
}

TEST_CASE_FIXTURE(world, "a total timeout that a queue has used up does not open the breaker")
{
    const bw::circuit_breaker breaker{ex};
    int changes = 0;
    breaker.on_state_change([&](const bw::state_change& /*any*/) { ++changes; });
    const auto guarded = bw::pipeline_builder{ex}
                             .timeout(500ms)
                             .circuit_breaker(breaker)
                             .bulkhead({.max_concurrent = 30, .max_queued = 24})
                             .timeout(400ms)
                             .build();
    const load calls(*this, 5s, 5ms, 1, [&] { return guarded([] { return gives(1, 300ms); }); });
    time.run();
    CHECK(changes == 0);
    CHECK(calls.served() > 450);
}

TEST_CASE_FIXTURE(world, "a stall of our own loop says nothing about the service")
{
    const bw::circuit_breaker breaker{ex};
    const auto guarded = bw::pipeline_builder{ex}.circuit_breaker(breaker).timeout(500ms).build();
    const load answered(*this, 1ms, 1ms, 20, [&] { return guarded([] { return gives(1, 100ms); }); });
    const load unanswered(*this, 1ms, 1ms, 20, [&] { return guarded([] { return hangs(); }); });
    time.jump(2s);
    time.run();
    CHECK(answered.served() == 20);
    CHECK(breaker.state() == circuit_state::closed);
}

TEST_CASE_FIXTURE(world, "a server that gives up just before an impatient caller has not failed")
{
    const bw::circuit_breaker breaker{ex};
    const auto server = [this](bw::attempt attempt) {
        return attempt.deadline < time.now() + 60ms ? fails(attempt.deadline - time.now() - 2ms)
                                                    : gives(1, 60ms);
    };
    for (int i = 0; i < 6; ++i)
        CHECK(finish(breaker(server, {.deadline = time.now() + 20ms}))->code() == broken);
    CHECK(finish(breaker(server))->value == 1);
}

TEST_CASE_FIXTURE(world, "quick errors count even when the deadline is a few milliseconds")
{
    const bw::circuit_breaker breaker{ex};
    for (int i = 0; i < 5; ++i)
        finish(breaker(fails(500us), {.deadline = time.now() + 3ms}));
    CHECK(breaker.state() == circuit_state::open);
}

TEST_CASE_FIXTURE(world, "a replica that hangs is found out although a hedge hides it")
{
    const std::array replicas{bw::circuit_breaker{ex}, bw::circuit_breaker{ex}};
    const bw::hedge hedge{ex, {.after = 20ms}};
    bool is_hung = false;
    const auto ask = [&](bw::attempt attempt) {
        return attempt.number == 1 ? replicas[0](is_hung ? hangs() : gives(1, 1ms))
                                   : replicas[1](gives(2, 1ms));
    };
    for (int i = 0; i < 25; ++i) {
        is_hung = i >= 20;
        CHECK(finish(hedge(ask))->value == (is_hung ? 2 : 1));
    }
    CHECK(replicas[0].state() == circuit_state::open);
    CHECK(replicas[1].state() == circuit_state::closed);
}

TEST_CASE_FIXTURE(world, "a trial that uses its own breaker again inside shares the trial")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    trip(*this, breaker);
    time.advance(10s);
    const auto with_token = [&]() -> awaitable<int> {
        co_await breaker(gives(1, 1ms));
        co_return co_await breaker(gives(2, 1ms));
    };
    CHECK(finish(breaker(with_token))->value == 2);
    CHECK(breaker.state() == circuit_state::closed);
}

TEST_SUITE_END();
