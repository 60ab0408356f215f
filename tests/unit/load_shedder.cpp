#include "support/busy_server.hpp"
#include "support/service.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace {

struct serving : world {
    /// Uses the processor in slices for `length`, and gives the loop a turn after each.
    awaitable<void> hog(bw::duration slice, bw::duration length)
    {
        for (const bw::duration end = time.elapsed() + length; time.elapsed() < end;) {
            time.jump(slice);
            co_await asio::post(asio::use_awaitable);
        }
    }

    busy_server server{*this};
};

} // namespace

TEST_SUITE_BEGIN("load_shedder");

TEST_CASE_FIXTURE(serving, "a server with spare capacity refuses nothing")
{
    SUBCASE("steady traffic")
    {
        server.offer({{8s, 0.85}});
    }
    SUBCASE("bursts")
    {
        server.offer({{8s, 0.8, 300}});
    }
    SUBCASE("a short spell of too much")
    {
        server.offer({{1s, 0.3}, {120ms, 3}, {2s, 0.3}});
    }
    SUBCASE("some slow requests")
    {
        server.slow_share = 0.05;
        server.offer({{8s, 0.7}});
    }
    SUBCASE("a slow dependency")
    {
        server.dependency = 2s;
        server.offer({{8s, 0.7}});
    }
    SUBCASE("one handler that takes seconds")
    {
        const auto stall = [&]() -> awaitable<void> {
            co_await sleep(1s);
            co_await server.guard([&] { return hog(2s, 1ms); });
        };
        spawn(stall());
        server.offer({{8s, 0.1}});
    }
    CHECK(server.between(0s, 1h).offered > 500);
    CHECK(server.between(0s, 1h).refused == 0);
}

TEST_CASE_FIXTURE(serving, "without a load shedder, an overloaded server serves nearly nobody")
{
    server.guard = {};
    server.offer({{3s, 3}});
    CHECK(server.goodput(1s, 3s) == 0);
}

TEST_CASE_FIXTURE(serving, "under overload the processor goes to requests that are served in time")
{
    double load = 3;
    SUBCASE("three times the capacity") {}
    SUBCASE("a little too much")
    {
        load = 1.2;
    }
    SUBCASE("some slow requests")
    {
        server.slow_share = 0.05;
    }
    SUBCASE("the work comes after a wait")
    {
        server.dependency = 30ms;
    }
    server.offer({{7s, load}, {3s, 0.6}});
    // Reading and refusing take 6% at three times the capacity.
    CHECK(server.goodput(3s, 7s) > 0.85);
    CHECK(server.between(8s, 10s).refused == 0);
}

TEST_CASE_FIXTURE(serving, "it needs no tuning for slow handlers")
{
    server.work = 20ms;
    server.patience = 1s;
    server.offer({{40s, 3}});
    CHECK(server.goodput(5s, 40s) > 0.9);
}

TEST_CASE_FIXTURE(serving, "overload that comes in bursts does not leave the processor idle")
{
    server.offer({{7s, 3, 100}});
    CHECK(server.goodput(3s, 7s) > 0.75);
}

TEST_CASE_FIXTURE(serving, "bursts do not keep it refusing once the overload is over")
{
    server.offer({{3s, 3}, {3s, 0.6, 60}});
    CHECK(server.between(4s, 6s).refused == 0);
}

TEST_CASE_FIXTURE(serving, "the lowest priorities are refused first")
{
    using enum bw::priority;
    server.offer({{7s, 3, 1, {0.9, 1.5, 0.3, 0.3}}});
    CHECK(server.between(3s, 7s, critical).share_served() == 1);
    CHECK(server.between(3s, 7s, high).share_served() > 0.99);
    CHECK(server.between(3s, 7s, high).median < 11ms);
    CHECK(server.between(3s, 7s, normal).share_served() > 0.15);
    CHECK(server.between(3s, 7s, low).share_served() < 0.02);
}

TEST_CASE_FIXTURE(serving, "it stops refusing when the loop's delay comes from other work")
{
    spawn(hog(60ms, 10s));
    server.offer({{10s, 0.3}});
    CHECK(server.between(0s, 2s).refused < 150);
    CHECK(server.between(2s, 10s).refused == 0);
}

TEST_CASE_FIXTURE(serving, "a refusal says when to retry, shows in the description, and spares inner calls")
{
    const bw::load_shedder inner{ex};
    const auto request = [&]() -> awaitable<int> {
        for (int i = 0; i < 100; ++i)
            co_await inner(gives(1), {.priority = bw::priority::low});
        co_return 1;
    };
    const auto look = [&]() -> awaitable<int> {
        co_await sleep(2s);
        const bw::stage_info seen = server.guard.describe().stages.at(0);
        CHECK(seen.sheds_up_to == bw::priority::normal);
        CHECK(seen.loop_delay > 1ms);
        CHECK(co_await server.guard(request, {.priority = bw::priority::critical}) == 1);
        co_return co_await inner(gives(1), {.priority = bw::priority::low});
    };
    const auto refused = spawn(look());
    server.offer({{3s, 3}});
    CHECK(refused->code() == bw::errc::overloaded);
    CHECK(refused->details().kind == bw::ending::rejection);
    CHECK(refused->details().retry_after == 1s);
    time.advance(2s);
    CHECK(!server.guard.describe().stages.at(0).sheds_up_to);
}

TEST_CASE_FIXTURE(serving, "one context's overload does not make it refuse another context's calls")
{
    server.offer({{2s, 3}});
    asio::io_context other;
    time.attach(other);
    int served = 0;
    for (int i = 0; i < 100; ++i)
        asio::co_spawn(other, server.guard([] { return gives(1); }),
                       [&](const std::exception_ptr& thrown, int) { served += thrown ? 0 : 1; });
    time.poll();
    CHECK(served == 100);
    time.detach(other);
}

TEST_SUITE_END();
