#include "support/service.hpp"

#include <set>

TEST_SUITE_BEGIN("breaker_control");

TEST_CASE_FIXTURE(world, "a forced state holds until it is lifted")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    trip(*this, breaker);
    time.advance(1s);
    SUBCASE("open, with no time to try again")
    {
        breaker.force_open();
        time.advance(60s);
        const auto call = start(breaker(gives(1)));
        CHECK(call->code() == bw::errc::circuit_open);
        CHECK(!call->details().retry_after);
    }
    SUBCASE("closed")
    {
        breaker.force_closed();
        time.advance(60s);
        for (int i = 0; i < 5; ++i)
            CHECK(start(breaker(fails()))->code() == broken);
        CHECK(breaker.state() == circuit_state::closed);
    }
    breaker.reset();
    trip(*this, breaker);
}

TEST_CASE_FIXTURE(world, "an open period does not survive a reset")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    trip(*this, breaker);
    time.advance(4s);
    breaker.reset();
    time.advance(2s);
    trip(*this, breaker);
    time.advance(4s);
    CHECK(start(breaker(gives(1)))->code() == bw::errc::circuit_open);
    time.advance(6s);
    CHECK(start(breaker(gives(1)))->value == 1);
}

TEST_CASE_FIXTURE(world, "forcing it open refuses waiters and outlasts a running trial")
{
    auto options = small_breaker();
    options.wait_for_verdict = true;
    const bw::circuit_breaker breaker{ex, options};
    trip(*this, breaker);
    time.advance(10s);
    start(breaker(gives(1, 1s)));
    const auto waiting = start(breaker(gives(2)));
    breaker.force_open();
    time.poll();
    CHECK(waiting->code() == bw::errc::circuit_open);
    time.run();
    CHECK(breaker.state() == circuit_state::open);
}

TEST_CASE_FIXTURE(world, "one that only observes goes through its states and refuses nothing")
{
    auto options = small_breaker();
    options.observe_only = true;
    const bw::circuit_breaker breaker{ex, options};
    trip(*this, breaker);
    CHECK(start(breaker(gives(1)))->value == 1);
    CHECK(breaker.state() == circuit_state::open);
    time.advance(10s);
    start(breaker(gives(1, 1s)));
    CHECK(start(breaker(fails()))->code() == broken);
    time.advance(1s);
    CHECK(breaker.state() == circuit_state::closed);
    breaker.force_open();
    CHECK(start(breaker(gives(1)))->code() == bw::errc::circuit_open);
}

TEST_CASE_FIXTURE(world, "the open period grows while trials fail, and starts again after a recovery")
{
    auto options = small_breaker();
    options.growth = bw::open_growth{.multiplier = 2, .max = 60s, .jitter = 0};
    const bw::circuit_breaker breaker{ex, options};
    const auto period = [&] { return *start(breaker(gives(1)))->details().retry_after; };
    trip(*this, breaker);
    for (const auto expected : {10s, 20s, 40s, 60s, 60s}) {
        CHECK(period() == expected);
        time.advance(expected);
        start(breaker(fails()));
    }
    time.advance(60s);
    start(breaker(gives(1)));
    trip(*this, breaker);
    CHECK(period() == 10s);

    options.growth->jitter = 0.5;
    breaker.update(options);
    std::set<bw::duration> periods;
    for (int i = 0; i < 20; ++i) {
        time.advance(60s);
        start(breaker(fails()));
        periods.insert(period());
    }
    CHECK(periods.size() == 20);
    CHECK((*periods.begin() >= 10s && *periods.rbegin() <= 60s));
}

TEST_CASE_FIXTURE(world, "after a recovery it admits a rising share of calls")
{
    auto options = small_breaker();
    options.ramp_up = 10s;
    const bw::circuit_breaker breaker{ex, options};
    const auto share = [&] {
        service backend{*this, healthy()};
        for (int i = 0; i < 1000; ++i)
            spawn(breaker(backend.call(), bw::as_outcome));
        time.poll();
        return backend.calls() / 1000.0;
    };
    CHECK(share() == 1);
    trip(*this, breaker);
    time.advance(10s);
    start(breaker(gives(1)));
    CHECK(std::abs(share() - 0.1) < 0.04);
    time.advance(5s);
    CHECK(std::abs(share() - 0.55) < 0.06);
    time.advance(5s);
    CHECK(share() == 1);
}

TEST_CASE_FIXTURE(world, "an update keeps the state")
{
    auto options = small_breaker();
    options.trial_calls = 3;
    const bw::circuit_breaker breaker{ex, options};
    trip(*this, breaker);
    time.advance(4s);
    options.trip = bw::consecutive_failures{9};
    breaker.update(options);
    CHECK(start(breaker(gives(1)))->code() == bw::errc::circuit_open);
    time.advance(6s);
    CHECK(start(breaker(gives(1)))->value == 1);

    SUBCASE("and with fewer trials asked for, does not wait for more")
    {
        options.trial_calls = 1;
        breaker.update(options);
        CHECK(breaker.state() == circuit_state::closed);
    }
    SUBCASE("and changes nothing if it is refused")
    {
        options.trial_calls = 1;
        options.ramp_up = -1s;
        CHECK_THROWS_AS(breaker.update(options), std::invalid_argument);
        CHECK(breaker.state() == circuit_state::half_open);
    }
}

TEST_CASE_FIXTURE(world, "a listener may resize a bulkhead whose permits are held")
{
    const bw::bulkhead seats{ex, {.max_concurrent = 4}};
    const bw::circuit_breaker breaker{ex, small_breaker()};
    breaker.on_state_change([&](const bw::state_change&) { seats.update({.max_concurrent = 1}); });
    for (const auto after : {1s, 2s, 3s})
        start(seats(gives(1, after)));
    trip(*this, breaker);
    time.advance(2s);
    CHECK(start(seats(gives(1)))->code() == bw::errc::bulkhead_full);
    time.advance(1s);
    CHECK(start(seats(gives(1)))->value == 1);
}

TEST_SUITE_END();
