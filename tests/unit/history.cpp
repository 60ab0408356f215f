#include "support/load.hpp"

namespace {

struct watched : world {
    /// Ten calls a second.
    void offer(bw::duration length, const std::function<awaitable<int>()>& call)
    {
        const load calls(*this, length, 100ms, 1, [&] { return guard(call); });
    }

    void serve(bw::duration length)
    {
        offer(length, [] { return gives(1); });
    }
    void fail(bw::duration length)
    {
        offer(length, [] { return fails(); });
    }
    void use(const bw::pipeline<>& stages) const { guard.replace(stages); }
    bw::pipeline_history history() const { return registry.snapshot("stock").value().history; }

    std::vector<bw::event> events_of(bw::event_kind kind, const std::function<awaitable<int>()>& call)
    {
        std::vector<bw::event> heard;
        const bw::scoped_subscription listening(
            registry.on_event([&](const bw::event& each) { heard.push_back(each); }));
        finish(guard(call));
        std::erase_if(heard, [&](const bw::event& each) { return each.kind != kind; });
        return heard;
    }

    bw::registry registry{ex};
    bw::pipeline<> guard = registry.add(bw::pipeline_builder{ex, "stock"}.build());
};

double seconds_of(bw::time_point moment)
{
    return std::chrono::duration<double>(moment.time_since_epoch()).count();
}

} // namespace

TEST_SUITE_BEGIN("history");

TEST_CASE_FIXTURE(watched, "an outage is remembered with its start, end, rule, error and calls")
{
    use(bw::pipeline_builder{ex}.circuit_breaker(small_breaker()).build());
    serve(30s);
    fail(15s);
    CHECK(!history().incidents.at(0).ended);
    serve(20s);

    const bw::incident outage = history().incidents.at(0);
    CHECK(history().incidents.size() == 1);
    CHECK(seconds_of(outage.began) == doctest::Approx(30).epsilon(0.02));
    CHECK(seconds_of(outage.ended.value()) == doctest::Approx(50).epsilon(0.02));
    CHECK(outage.error.code == broken);
    CHECK(outage.opening.value().change->reason == bw::change_reason::consecutive_failures);
    const bw::pipeline_snapshot now = registry.snapshot()[0];
    CHECK(outage.affected.failures == now.count(bw::ending::failure));
    CHECK(outage.affected.rejections == now.count(bw::ending::rejection));

    SUBCASE("and a second one has counts of its own")
    {
        fail(2s);
        REQUIRE(history().incidents.size() == 2);
        CHECK(history().incidents[0].affected.degraded() == 20);
        CHECK(registry.snapshot()[0].recent.at(0).times == 18);
    }
}

TEST_CASE_FIXTURE(watched,
                  "failures are an incident with no breaker, even behind a fallback, but rare ones are not")
{
    int calls = 0;
    offer(1min, [&] { return ++calls % 100 == 0 ? fails() : gives(1); });
    CHECK(history().incidents.empty());
    serve(10s);
    const auto covered = registry.add(bw::pipeline_builder{ex, "stock"}.fallback(0).build());
    const load degraded(*this, 5s, 100ms, 1, [&] { return covered([] { return fails(); }); });
    CHECK(history().incidents.at(0).affected.fallbacks == 50);
    CHECK(history().incidents[0].error.code == broken);
    CHECK(!history().incidents[0].opening);
}

TEST_CASE_FIXTURE(watched, "one fallback in a burst of good calls is no incident")
{
    const auto covered = registry.add(bw::pipeline_builder{ex, "stock"}.fallback(0).build());
    const load burst(*this, 1ms, 1ms, 500, [&] { return covered([] { return gives(1); }); });
    finish(covered([] { return fails(); }));
    CHECK(history().incidents.empty());
}

TEST_CASE_FIXTURE(watched, "a rare caller's failures are one incident, until a call succeeds")
{
    const load rare(*this, 10min, 1min, 1, [&] { return guard([] { return fails(); }); });
    REQUIRE(history().incidents.size() == 1);
    CHECK(!history().incidents[0].ended);
    serve(3s);
    CHECK(history().incidents[0].ended);
}

TEST_CASE_FIXTURE(watched, "a breaker that is replaced while open does not keep its incident going")
{
    use(bw::pipeline_builder{ex}.circuit_breaker(small_breaker()).build());
    fail(1s);
    use({});
    serve(5s);
    CHECK(history().incidents.at(0).ended);
}

TEST_CASE_FIXTURE(watched, "a breaker that only observes opens no incident")
{
    use(bw::pipeline_builder{ex}
            .circuit_breaker({.trip = bw::consecutive_failures{1}, .observe_only = true})
            .build());
    serve(10s);
    CHECK(events_of(bw::event_kind::state_change, [] { return fails(); }).at(0).is_observing);
    CHECK(history().incidents.empty());
    CHECK(guard.describe().stages[0].is_observing);
}

TEST_CASE_FIXTURE(watched, "memory is bounded: 15 minutes of traffic and 20 incidents")
{
    for (int i = 0; i < 40; ++i) {
        fail(1s);
        serve(29s);
    }
    CHECK(history().traffic.size() <= 901);
    CHECK(time.now() - history().traffic.front().began >= 899s);
    CHECK(history().incidents.size() == 20);
    CHECK(registry.snapshot()[0].history.traffic.size() <= 61);
    CHECK(!registry.snapshot("other"));
}

TEST_CASE_FIXTURE(watched, "percentiles are within a tenth, and of recent calls")
{
    for (const bw::duration takes : {bw::duration(110ms), bw::duration(33us), bw::duration(4100ms)}) {
        offer(20s, [&] { return gives(1, takes); });
        for (const bw::duration shown : {history().latency.value().p50, history().latency.value().p99})
            CHECK(abs(shown - takes) < takes / 10);
    }
    time.advance(1min);
    CHECK(!history().latency);
}

TEST_CASE_FIXTURE(watched, "a fault that chaos injects is an attempt, counted from 1")
{
    use(bw::pipeline_builder{ex}.retry(plain_retry(3, 1s)).chaos({.enabled = true, .fault_rate = 1}).build());
    const auto retries = events_of(bw::event_kind::retry, [] { return gives(1); });
    CHECK(retries.at(0).attempt == 1);
    CHECK(retries.at(1).attempt == 2);
}

TEST_CASE_FIXTURE(watched, "a hedge's event has the time of the hedge")
{
    use(bw::pipeline_builder{ex}.hedge({.after = 70ms}).build());
    CHECK(events_of(bw::event_kind::hedge, [] { return gives(1, 1s); }).at(0).at.time_since_epoch() == 70ms);
}

TEST_CASE_FIXTURE(world, "a name that is not UTF-8 is refused when it is given")
{
    CHECK(refusal_of([&] {
              bw::pipeline_builder{ex, "caf\xe9"};
          }).ends_with(R"("caf\x{e9}" is not valid UTF-8)"));
    CHECK(refusal_of([&] {
              std::ignore = bw::pipeline_builder{ex}.bulkhead({.name = "\xff"}).build();
          }).contains("UTF-8"));
    CHECK(bw::pipeline_builder{ex, "café"}.build().name() == "café");
}

TEST_SUITE_END();
