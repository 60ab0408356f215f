// What the queues of a bulkhead and of a rate limiter have in common.

#include "support/load.hpp"

#include <boost/asio/detached.hpp>

namespace {

/// Calls `check` with each kind of queue, letting about ten calls of 100 ms through in a second.
void with_each_queue(const std::function<void(world&, const bw::pipeline<>&)>& check)
{
    for (const bool is_bulkhead : {true, false}) {
        CAPTURE(is_bulkhead);
        world in;
        bw::pipeline_builder builder{in.ex};
        if (is_bulkhead)
            builder.bulkhead({.max_concurrent = 1, .max_queued = 1000});
        else
            builder.rate_limiter({.limit = 10, .burst = 1, .max_wait = 1h});
        check(in, builder.build());
    }
}

awaitable<int> works()
{
    return gives(1, 100ms);
}

} // namespace

TEST_SUITE_BEGIN("queues");

TEST_CASE("under overload, a queue leaves each call time to run")
{
    with_each_queue([](world& in, const bw::pipeline<>& queue) {
        const load calls(in, 20s, 30ms, 1, [&] { return queue(works, {.deadline = in.time.now() + 450ms}); });
        in.time.run();
        CHECK(calls.served() > 190);
    });
}

TEST_CASE("waiters on a stalled context do not hold up another context")
{
    with_each_queue([](world& in, const bw::pipeline<>& queue) {
        asio::io_context stalled;
        in.time.attach(stalled);
        in.start(queue(works));
        for (int i = 0; i < 5; ++i)
            asio::co_spawn(stalled, queue(works), asio::detached);
        in.time.poll();
        in.time.pause(stalled);
        const load calls(in, 1ms, 1ms, 20, [&] { return queue(works); });
        in.time.advance(3s);
        CHECK(calls.served() == 20);
        in.time.detach(stalled);
    });
}

TEST_CASE_FIXTURE(world, "a bulkhead that has a max_wait and no max_queued waits, in a bounded queue")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 1, .max_wait = 1h}};
    const load calls(*this, 1ms, 1ms, 1030, [&] { return seats(works); });
    time.run();
    CHECK(calls.served() == 1025);
}

TEST_CASE_FIXTURE(world, "a call that uses its bulkhead again inside borrows its own permit, once at a time")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 1}};
    const auto two_inside = [&]() -> awaitable<int> {
        const auto [first, second] = co_await bw::gather(seats(works), seats(works));
        CHECK(first);
        CHECK(second.error() == bw::errc::bulkhead_full);
        co_return co_await seats(works);
    };
    CHECK(finish(seats(two_inside))->value == 1);
    CHECK(seats.running() == 0);
}

TEST_SUITE_END();
