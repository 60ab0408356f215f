#include "support/load.hpp"

namespace {

int admitted(world& in, const bw::rate_limiter& pace, int calls, bw::count cost = 1)
{
    service backend{in, healthy()};
    for (int i = 0; i < calls; ++i)
        in.spawn(pace(backend.call(), {.cost = cost}, bw::as_outcome));
    in.time.poll();
    return backend.calls();
}

} // namespace

TEST_SUITE_BEGIN("rate_limiter");

TEST_CASE_FIXTURE(world, "it starts full, refuses at once, and has no double burst at the edge of a second")
{
    const bw::rate_limiter pace{ex, {.limit = 2, .per = 1s}};
    time.advance(990ms);
    CHECK(admitted(*this, pace, 2) == 2);
    time.advance(20ms);
    const auto refused = start(pace(gives(1)));
    CHECK(refused->code() == bw::errc::rate_limited);
    CHECK(refused->details().policy == "rate_limiter");
    CHECK(refused->details().retry_after == 480ms);
}

TEST_CASE_FIXTURE(world, "long idleness leaves only the burst")
{
    const bw::rate_limiter pace{ex, {.limit = 1'000'000, .per = 1s, .burst = 10}};
    for (const auto idle : {0h, 12h, 87'600h}) {
        time.advance(idle);
        CHECK(admitted(*this, pace, 11) == 10);
    }
}

TEST_CASE_FIXTURE(world, "a rate that is no whole number of nanoseconds is not rounded")
{
    const bw::rate_limiter pace{ex, {.limit = 700'000'000, .per = 1s, .burst = 1000}};
    CHECK(admitted(*this, pace, 1, 1000) == 1);
    time.advance(999ns);
    CHECK(admitted(*this, pace, 1000) == 699);
    time.advance(1ns);
    CHECK(admitted(*this, pace, 5) == 1);
}

TEST_CASE_FIXTURE(world, "a call takes its cost")
{
    const bw::rate_limiter pace{ex, {.limit = 10, .per = 1s}};
    CHECK(admitted(*this, pace, 3, 4) == 2);
    CHECK(admitted(*this, pace, 3, 1) == 2);
    CHECK(admitted(*this, pace, 3, 0) == 3);
    const auto impossible = start(pace(gives(1), {.cost = 11}));
    CHECK(!impossible->details().retry_after);
    CHECK(refusal_of([&] {
              std::ignore = pace(gives(1), {.cost = -1});
          }).starts_with("breakwater: call: cost is -1"));
}

TEST_CASE_FIXTURE(world, "waiting")
{
    const bw::rate_limiter pace{ex, {.limit = 1, .per = 1s, .max_wait = 5s, .max_queued = 5}};
    service backend{*this, healthy()};
    start(pace(backend.call()));

    SUBCASE("is in order, and bounded")
    {
        std::vector<started<>> calls(6);
        for (auto& call : calls)
            call = start(pace(backend.call()));
        CHECK(calls.back()->code() == bw::errc::rate_limited);
        time.run();
        CHECK(backend.starts == times{0s, 1s, 2s, 3s, 4s, 5s});
        for (int i = 0; i < 5; ++i)
            CHECK(calls[static_cast<std::size_t>(i)]->value == i + 2);
    }
    SUBCASE("gives a cancelled call's token and place to those behind it")
    {
        const auto first = start(pace(backend.call()));
        const auto middle = start(pace(backend.call()));
        start(pace(backend.call()));
        time.advance(200ms);
        cancel(*middle);
        cancel(*first);
        time.advance(100ms);
        start(pace(backend.call()));
        time.run();
        CHECK(first->code() == aborted);
        CHECK(backend.starts == times{0s, 1s, 2s});
    }
    SUBCASE("does not begin if it would pass a deadline")
    {
        CHECK(start(bw::timeout{ex, 500ms}(pace(backend.call())))->code() == bw::errc::rate_limited);
        CHECK(start(pace(backend.call(), {.deadline = time.now() + 1s}))->code() == bw::errc::rate_limited);
    }
    SUBCASE("follows an update")
    {
        start(pace(backend.call()));
        start(pace(backend.call()));
        pace.update({.limit = 10, .per = 1s, .burst = 1, .max_wait = 5s});
        time.run();
        CHECK(backend.starts == times{0s, 100ms, 200ms});
    }
}

TEST_CASE_FIXTURE(world, "a cheap call does not pass a costly one, and a full queue refuses")
{
    const bw::rate_limiter pace{ex, {.limit = 4, .per = 4s, .max_wait = bw::forever, .max_queued = 2}};
    CHECK(admitted(*this, pace, 3) == 3);
    const auto costly = start(pace(gives(1), {.cost = 4}));
    const auto cheap = start(pace(gives(1)));
    CHECK(start(pace(gives(1)))->code() == bw::errc::rate_limited);
    time.run();
    CHECK(costly->ended_at == 3s);
    CHECK(cheap->ended_at == 4s);
}

TEST_CASE_FIXTURE(world, "an update does not refill it")
{
    const bw::rate_limiter pace{ex, {.limit = 10, .per = 1s}};
    CHECK(admitted(*this, pace, 8) == 8);
    pace.update({.limit = 20, .per = 1s});
    CHECK(admitted(*this, pace, 30) == 12);
}

TEST_CASE_FIXTURE(world, "lowering the limit and raising it again gives no tokens back")
{
    const bw::rate_limiter pace{ex, {.limit = 100, .per = 1h}};
    const auto admitted = [&] { return load(*this, 1ms, 1ms, 100, [&] { return pace(gives(1)); }).served(); };
    CHECK(admitted() == 100);
    pace.update({.limit = 10, .per = 1h});
    pace.update({.limit = 100, .per = 1h});
    CHECK(admitted() == 0);
    time.advance(30min);
    CHECK(admitted() == 50);
}

TEST_SUITE_END();
