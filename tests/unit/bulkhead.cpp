#include "support/service.hpp"

TEST_SUITE_BEGIN("bulkhead");

TEST_CASE_FIXTURE(world, "calls past the limit and the queue are refused at once")
{
    for (const int queue : {0, 1}) {
        const bw::bulkhead seats{ex, {.max_concurrent = 2, .max_queued = queue}};
        service backend{*this, healthy(1s)};
        int refused = 0;
        for (int i = 0; i < 4; ++i) {
            const auto call = start(seats(backend.call()));
            refused += call->done() && call->details().code == bw::errc::bulkhead_full ? 1 : 0;
        }
        CHECK(refused == 2 - queue);
        CHECK(seats.running() == 2);
        CHECK(seats.queued() == queue);
        time.run();
        CHECK(backend.most_running == 2);
        CHECK(backend.calls() == 2 + queue);
        CHECK(seats.running() == 0);
    }
}

TEST_CASE_FIXTURE(world, "a long queue is served in order, without growing the stack")
{
    constexpr int length = 20'000;
    const bw::bulkhead seats{ex, {.max_concurrent = 1, .max_queued = length}};
    service backend{*this, healthy()};
    start(seats(gives(0, 1h)));
    std::vector<started<>> calls(length);
    for (auto& call : calls)
        call = spawn(seats(backend.call()));
    time.run();
    int in_order = 0;
    for (const auto& call : calls)
        in_order += call->value == in_order + 1 ? 1 : 0;
    CHECK(in_order == length);
}

TEST_CASE_FIXTURE(world, "a newcomer does not pass a waiter")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 1, .max_queued = 2}};
    service backend{*this, healthy(1s)};
    const auto twice = [&]() -> awaitable<int> {
        co_await seats(backend.call());
        co_return co_await seats(backend.call());
    };
    const auto eager = start(twice());
    const auto waiting = start(seats(backend.call()));
    time.run();
    CHECK(waiting->value == 2);
    CHECK(eager->value == 3);
}

TEST_CASE_FIXTURE(world, "a waiter that has left gets no permit and keeps no place")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 1, .max_queued = 1, .max_wait = 1s}};
    service backend{*this, healthy()};
    start(seats(gives(1, 2s)));
    const auto leaver = start(seats(backend.call()));
    SUBCASE("at its wait limit")
    {
        time.advance(1s);
        CHECK(leaver->code() == bw::errc::bulkhead_full);
        CHECK(leaver->details().policy == "bulkhead");
    }
    SUBCASE("by cancellation")
    {
        cancel(*leaver);
        CHECK(leaver->code() == aborted);
    }
    CHECK(seats.queued() == 0);
    time.run();
    CHECK(backend.calls() == 0);
    CHECK(start(seats(gives(3)))->value == 3);
    CHECK(seats.running() == 0);
}

TEST_CASE_FIXTURE(world, "a permit is held until the call has unwound, and comes back once")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 1}};
    SUBCASE("cancelled")
    {
        const auto call = start(seats(deaf(fails(2s))));
        cancel(*call);
        CHECK(seats.running() == 1);
    }
    SUBCASE("timed out")
    {
        start(bw::timeout{ex, 1s}(seats(deaf(fails(2s)))));
        time.advance(1s);
        CHECK(seats.running() == 1);
    }
    SUBCASE("completed and cancelled in one turn")
    {
        const auto call = start(seats(gives(1, 1s)));
        time.jump(1s);
        call->cancel();
    }
    time.run();
    CHECK(!start(seats(hangs()))->done());
    CHECK(start(seats(hangs()))->code() == bw::errc::bulkhead_full);
}

TEST_CASE_FIXTURE(world, "a permit granted to a waiter that is then cancelled passes on")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 1, .max_queued = 2}};
    service backend{*this, healthy()};
    started<> granted;
    const auto holder = [&]() -> awaitable<void> {
        co_await seats(gives(1, 1s));
        CHECK(seats.queued() == 1);
        granted->cancel();
    };
    start(holder());
    granted = start(seats(backend.call()));
    const auto next = start(seats(gives(3)));
    time.run();
    CHECK(granted->code() == aborted);
    CHECK(backend.calls() == 0);
    CHECK(next->value == 3);
    CHECK(seats.running() == 0);
}

TEST_CASE_FIXTURE(world, "a deadline ends a wait in the queue as a rejection")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 1, .max_queued = 1}};
    start(seats(hangs()));
    const auto call =
        finish(bw::pipeline_builder{ex}.timeout(1s).bulkhead(seats).build()([] { return gives(1); }));
    CHECK(call->code() == bw::errc::timed_out);
    CHECK(call->details().kind == bw::ending::rejection);
    CHECK(call->ended_at == 1s);
    CHECK(seats.queued() == 0);
}

TEST_CASE_FIXTURE(world,
                  "a call does not queue if it could not finish in time, for as long as the service is slow")
{
    const auto guarded =
        bw::pipeline_builder{ex}.timeout(1s).bulkhead({.max_concurrent = 1, .max_queued = 99}).build();
    const auto refused_of_ten = [&](bw::duration takes) {
        int refused = 0;
        for (int i = 0; i < 10; ++i)
            refused += start(guarded([takes] { return gives(1, takes); }))->done() ? 1 : 0;
        time.run();
        return refused;
    };
    CHECK(refused_of_ten(300ms) == 0);
    CHECK(refused_of_ten(300ms) == 7);
    for (int i = 0; i < 10; ++i)
        refused_of_ten(10ms);
    CHECK(refused_of_ten(10ms) == 0);
}

TEST_CASE_FIXTURE(world, "an adaptive limit")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 200, .adaptive = bw::adaptive_limit{}}};
    // Offers `at_once` calls every turn to a service that slows in proportion above `capacity`.
    const auto limit_after = [&](int at_once, int capacity, bw::duration unloaded) {
        std::int64_t highest = 0;
        for (int turn = 0; turn < 400; ++turn) {
            const auto takes =
                unloaded * std::max<std::int64_t>(std::min<std::int64_t>(at_once, seats.limit()), capacity) /
                capacity;
            for (int i = 0; i < std::min<std::int64_t>(at_once, seats.limit()); ++i)
                spawn(seats(gives(1, takes)));
            time.run();
            highest = turn < 300 ? 0 : std::max(highest, seats.limit());
        }
        return highest;
    };
    const auto is_near = [](std::int64_t limit, int capacity) {
        return limit >= capacity && limit <= (2 * capacity) + 2;
    };
    SUBCASE("finds the capacity, and follows it down")
    {
        CHECK(is_near(limit_after(200, 30, 10ms), 30));
        CHECK(is_near(limit_after(200, 10, 10ms), 10));
    }
    SUBCASE("finds one far below where it starts")
    {
        CHECK(is_near(limit_after(200, 3, 10ms), 3));
    }
    SUBCASE("recovers when the service has merely become slower")
    {
        limit_after(200, 12, 10ms);
        CHECK(is_near(limit_after(200, 12, 100ms), 12));
    }
    SUBCASE("does not grow past what is used")
    {
        CHECK(limit_after(10, 100, 10ms) < 30);
    }
}

TEST_CASE_FIXTURE(world, "resizing takes effect without waiting")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 4, .max_queued = 9}};
    service backend{*this, healthy(1h)};
    for (const auto after : {1s, 2s, 3s})
        start(seats(gives(1, after)));
    seats.update({.max_concurrent = 1, .max_queued = 9});
    for (int i = 0; i < 3; ++i)
        start(seats(backend.call()));
    time.advance(4s);
    seats.update({.max_concurrent = 3, .max_queued = 9});
    time.poll();
    CHECK(backend.starts == times{3s, 4s, 4s});
}

TEST_CASE_FIXTURE(world, "the queue learns from calls that are all cut off after the same time")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 2, .max_queued = 10}};
    constexpr auto allowed = 64'881'501ns;
    for (int i = 0; i < 5; ++i)
        finish(seats(hangs(), {.deadline = time.now() + allowed}));
    start(seats(fails(10ms)));
    start(seats(fails(10ms)));
    CHECK(finish(seats(hangs(), {.deadline = time.now() + allowed}))->code() == bw::errc::bulkhead_full);
    time.run();
}

TEST_SUITE_END();
