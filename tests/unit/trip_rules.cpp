#include "support/load.hpp"

namespace {

struct rule_world : world {
    void use(const bw::trip_rule& rule)
    {
        options.trip = rule;
        breaker = bw::circuit_breaker{ex, options};
    }

    /// One call for each letter: good, failed, or slow (2 s).
    circuit_state after(std::string_view calls)
    {
        for (const char each : calls) {
            CHECK(breaker.state() != circuit_state::open);
            finish(breaker(each == 'f' ? fails() : gives(1, each == 's' ? 2s : 0s)));
        }
        return breaker.state();
    }

    std::optional<bw::change_reason> reason() const { return breaker.describe().stages.at(0).reason; }

    bw::circuit_breaker_options options = small_breaker();
    bw::circuit_breaker breaker{ex};
};

} // namespace

TEST_SUITE_BEGIN("trip_rules");

TEST_CASE_FIXTURE(rule_world, "a failure rate over the last calls")
{
    use(bw::failure_rate{.threshold = 0.5, .window = bw::last_calls{6}, .minimum_calls = 4});
    SUBCASE("waits for the minimum, which a success may complete")
    {
        CHECK(after("fff") == circuit_state::closed);
        CHECK(after("g") == circuit_state::open);
        CHECK(reason() == bw::change_reason::failure_rate);
    }
    SUBCASE("forgets calls that have left the window")
    {
        CHECK(after("ggggggggggffggggff") == circuit_state::closed);
        CHECK(after("gf") == circuit_state::open);
    }
    SUBCASE("starts afresh after it has closed again")
    {
        after("ffff");
        time.advance(10s);
        CHECK(after("gfff") == circuit_state::closed);
    }
}

TEST_CASE_FIXTURE(rule_world, "a failure rate over a time window")
{
    use(bw::failure_rate{.threshold = 0.5, .window = 5s, .minimum_calls = 4});
    after("ffg");
    SUBCASE("counts calls inside it")
    {
        time.advance(4400ms);
        CHECK(after("g") == circuit_state::open);
    }
    SUBCASE("forgets calls outside it, however long it was idle")
    {
        for (const auto idle : {5s, 6s, 10s, 100'000s}) {
            time.advance(idle);
            CHECK(after("ffg") == circuit_state::closed);
        }
    }
    SUBCASE("reopens on a failed trial, though the window is empty by then")
    {
        after("f");
        time.advance(10s);
        CHECK(after("f") == circuit_state::open);
        time.advance(9s);
        CHECK(breaker.state() == circuit_state::open);
        time.advance(1s);
        CHECK(after("g") == circuit_state::closed);
    }
}

TEST_CASE_FIXTURE(rule_world, "the window and the minimum play no part in trials")
{
    options.trial_calls = 3;
    use(bw::failure_rate{.window = 1s, .minimum_calls = 10});
    after("ffffffffff");
    time.advance(10s);
    CHECK(after("ss") == circuit_state::half_open);
    CHECK(after("s") == circuit_state::closed);
}

TEST_CASE_FIXTURE(rule_world, "slow calls trip it, and a slow trial has failed")
{
    use(bw::slow_call_rate{
        .threshold = 0.75, .slower_than = 2s, .window = bw::last_calls{4}, .minimum_calls = 4});
    CHECK(after("ffffsgs") == circuit_state::closed);
    CHECK(after("s") == circuit_state::open);
    CHECK(reason() == bw::change_reason::slow_call_rate);
    time.advance(10s);
    CHECK(after("s") == circuit_state::open);
}

TEST_CASE_FIXTURE(rule_world, "time in our own queue does not make a call slow")
{
    use(bw::slow_call_rate{.slower_than = 2s, .minimum_calls = 1});
    const bw::bulkhead seats{ex, {.max_concurrent = 1, .max_queued = 1}};
    start(seats(gives(1, 5s)));
    CHECK(finish(breaker(seats(gives(1, 1s))))->ended_at == 6s);
    CHECK(breaker.state() == circuit_state::closed);
}

TEST_CASE_FIXTURE(rule_world, "any of the joined rules trips it")
{
    const auto rules = bw::consecutive_failures{3} | bw::failure_rate{.minimum_calls = 6} |
                       bw::slow_call_rate{.minimum_calls = 8};
    for (const auto& each : {std::pair("fff", bw::change_reason::consecutive_failures),
                             std::pair("fgfgfg", bw::change_reason::failure_rate),
                             std::pair("ssssgggg", bw::change_reason::slow_call_rate)}) {
        use(rules);
        CHECK(after(each.first) == circuit_state::open);
        CHECK(reason() == each.second);
    }
}

TEST_CASE_FIXTURE(rule_world, "contradictory rules are refused, with both settings named")
{
    CHECK(refusal_of([&] { use(bw::failure_rate{.window = bw::last_calls{5}, .minimum_calls = 10}); }) ==
          "breakwater: circuit_breaker: trip.failure_rate.minimum_calls is 10, but must be at most window, "
          "which is 5");
    CHECK(refusal_of([&] {
              use(bw::failure_rate{.threshold = 50});
          }).ends_with("is 50, but must be from 0.001 to 1"));
    CHECK(refusal_of([&] {
              use(bw::failure_rate{} | bw::failure_rate{});
          }).ends_with("rules of different kinds"));
}

TEST_CASE_FIXTURE(rule_world, "a new threshold applies to the calls already in the window")
{
    use(bw::failure_rate{.threshold = 0.9, .minimum_calls = 4});
    after("fgfg");
    options.trip = bw::failure_rate{.threshold = 0.4, .minimum_calls = 4};
    breaker.update(options);
    CHECK(after("g") == circuit_state::open);
}

TEST_CASE_FIXTURE(world, "a call that is still running counts as slow once it is")
{
    const bw::circuit_breaker breaker{ex, {.trip = bw::slow_call_rate{}}};
    service backend{*this, healthy(30s)};
    const load calls(*this, 60s, 100ms, 1, [&] { return breaker(backend.call()); });
    time.run();
    CHECK(backend.calls() <= 60);
}

TEST_CASE_FIXTURE(world, "good trials close it after the lease, if no more trials come")
{
    const bw::circuit_breaker breaker{ex, {.trip = bw::consecutive_failures{2}}};
    trip(*this, breaker);
    time.advance(10s);
    CHECK(start(breaker(gives(1)))->value == 1);
    time.advance(29s);
    CHECK(breaker.state() == circuit_state::half_open);
    time.advance(24h);
    const load calls(*this, 1ms, 1ms, 20, [&] { return breaker(gives(1, 10ms)); });
    time.run();
    CHECK(calls.served() == 20);
}

TEST_CASE_FIXTURE(world, "a refusal gives the error that opened the breaker as its cause")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    trip(*this, breaker);
    const bw::failure refusal = start(breaker(gives(1)))->details();
    CHECK(refusal.cause.code == broken);
    CHECK(refusal.cause.exception);
    breaker.force_open();
    CHECK(!start(breaker(gives(1)))->details().cause);
}

TEST_SUITE_END();
