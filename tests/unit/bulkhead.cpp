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
    std::vector<started<>> calls;
    for (int i = 0; i < length; ++i)
        calls.push_back(spawn(seats(backend.call())));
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

TEST_CASE_FIXTURE(world, "resizing takes effect without waiting")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 4, .max_queued = 9}};
    service backend{*this, healthy(1h)};
    for (const auto after : {1s, 2s, 3s})
        start(seats(gives(1, after)));
    seats.resize(1);
    for (int i = 0; i < 3; ++i)
        start(seats(backend.call()));
    time.advance(4s);
    seats.resize(3);
    time.poll();
    CHECK(backend.starts == times{3s, 4s, 4s});
}

TEST_SUITE_END();
