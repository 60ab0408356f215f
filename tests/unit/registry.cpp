#include "support/service.hpp"

#include <stdexcept>

namespace {

struct observed_world : world {
    observed_world()
    {
        registry.on_event([this](const bw::event& happened) { log.push_back(to_string(happened)); });
    }

    bw::pipeline_builder<> named(std::string_view name = "p") { return bw::pipeline_builder{ex, name}; }
    bw::pipeline_snapshot only() const { return registry.snapshot().at(0); }

    bw::registry registry{ex};
    std::vector<std::string> log;
};

using lines = std::vector<std::string>;
using call_counts = std::array<std::uint64_t, 4>;

} // namespace

TEST_SUITE_BEGIN("registry");

TEST_CASE_FIXTURE(observed_world, "an outage reads as log lines")
{
    const auto guarded =
        named().fallback(0).retry(plain_retry(3, 50ms)).circuit_breaker(small_breaker()).timeout(1s).build();
    registry.add(guarded);
    service backend{*this, [](int number) { return number == 1 ? fails() : hangs(); }};
    finish(guarded(backend.call()));
    time.advance(10s);
    finish(guarded([] { return deaf(gives(1, 1500ms)); }));
    // Changes of state come by way of another strand, so they are in order only among themselves.
    const auto is_change = [](const std::string& line) { return line.find("->") != std::string::npos; };
    lines changes;
    std::ranges::copy_if(log, std::back_inserter(changes), is_change);
    std::erase_if(log, is_change);
    log.insert(log.end(), changes.begin(), changes.end());
    CHECK(log == lines{"p: retry: attempt 1 failed (" + broken.message() + "), retrying in 50ms",
                       "p: timeout: timed out", "p: retry: attempt 2 failed (timed out), retrying in 50ms",
                       "p: circuit_breaker: refused a call (circuit open)",
                       "p: fallback: answered in place of a failure (circuit open)",
                       "p: timeout: a value came 500ms after the deadline",
                       "p: circuit_breaker: closed -> open (consecutive failures)",
                       "p: circuit_breaker: open -> half-open (the open period ended)",
                       "p: circuit_breaker: half-open -> open (a trial failed)"});
}

TEST_CASE_FIXTURE(observed_world, "hedges, exhausted budgets, stale results and observed refusals are events")
{
    const bw::retry_budget one({.ratio = 0, .allowance = 1, .per_second = 0});
    const auto hedged =
        registry.add(named("h").hedge({.after = 1s, .max_attempts = 3, .budget = one}).build());
    finish(hedged([] { return gives(1, 5s); }));
    CHECK(log == lines{"h: hedge: hedged attempt 1", "h: hedge: no budget for another attempt"});

    auto options = small_breaker();
    options.observe_only = true;
    const bw::circuit_breaker breaker{ex, options};
    const auto watched = registry.add(named().circuit_breaker(breaker).build());
    start(watched([] { return gives(1, 1s); }));
    trip(*this, breaker);
    log.clear();
    start(watched([] { return gives(1); }));
    time.run();
    CHECK(log == lines{"p: circuit_breaker: would have refused a call (circuit open)",
                       "p: circuit_breaker: ignored a result from an earlier state"});
}

TEST_CASE_FIXTURE(observed_world, "an exception's own text is in the log")
{
    const auto throws = []() -> awaitable<int> { throw std::runtime_error("451 try later"); };
    finish(registry.add(named().fallback(0).build())(throws));
    CHECK(log == lines{"p: fallback: answered in place of a failure (451 try later)"});
    CHECK(only().count(bw::event_kind::fallback) == 1);
}

TEST_CASE_FIXTURE(observed_world, "a snapshot has the live numbers")
{
    const auto guarded = registry.add(
        named().circuit_breaker(small_breaker()).bulkhead({.max_concurrent = 1, .max_queued = 1}).build());
    finish(guarded([] { return gives(1, 10ms); }));
    cancel(*start(guarded(hangs)));
    finish(guarded([] { return fails(); }));
    start(guarded([] { return fails(1s); }));
    start(guarded(hangs));
    start(guarded(hangs));
    CHECK(only().pipeline.stages.at(1).in_use == 1);
    CHECK(only().pipeline.stages.at(1).queued == 1);
    time.advance(4s);
    for (int i = 0; i < 100; ++i)
        start(guarded(hangs, bw::as_outcome));

    const auto now = only();
    CHECK(now.calls == call_counts{1, 2, 101, 1});
    CHECK(now.rejections == std::map<std::string, std::uint64_t>{{"bulkhead", 1}, {"circuit_breaker", 100}});
    CHECK(now.transitions.at({"circuit_breaker", circuit_state::open}) == 1);
    CHECK(now.pipeline.stages.at(0).state == circuit_state::open);
    CHECK(now.pipeline.stages.at(0).next_trial_in == 7s);
    CHECK(now.latency.counts[6] == 1);
    CHECK(now.latency.total_seconds == doctest::Approx(1.01));
    REQUIRE(now.recent.size() == 3);
    CHECK(now.recent[0].times == 100);
    CHECK(now.recent[1].latest.kind == bw::event_kind::state_change);
}

TEST_CASE_FIXTURE(observed_world, "a listener that throws or calls back in does no harm")
{
    const auto guarded = registry.add(named().fallback(7).build());
    started<> from_listener;
    registry.on_event([](const bw::event&) { throw std::runtime_error("listener"); });
    registry.on_event([&](const bw::event&) {
        CHECK(registry.snapshot().size() == 1);
        if (!from_listener)
            from_listener = spawn(guarded([] { return fails(); }));
    });
    CHECK(start(guarded([] { return fails(); }))->value == 7);
    CHECK(from_listener->value == 7);
    CHECK(log.size() == 2);
}

TEST_CASE_FIXTURE(observed_world,
                  "replacing a pipeline keeps its counts and shared state, and leaves calls in flight be")
{
    const bw::circuit_breaker kept{ex, small_breaker()};
    const bw::circuit_breaker dropped{ex, small_breaker()};
    const auto guarded = registry.add(named().circuit_breaker(kept).circuit_breaker(dropped).build());
    const auto in_flight = start(guarded([] { return gives(1, 5s); }));
    guarded.replace(named("other").circuit_breaker(kept).timeout(1s).build());
    CHECK(finish(guarded(hangs))->details().pipeline == "p");
    time.run();
    CHECK(in_flight->value == 1);

    const auto successor = registry.add(named().circuit_breaker(kept).build());
    start(successor([] { return gives(1); }));
    CHECK(only().calls == call_counts{2, 1, 0, 0});
    log.clear();
    trip(*this, dropped);
    trip(*this, kept);
    CHECK(log.size() == 1);
}

TEST_CASE_FIXTURE(observed_world, "a superseded pipeline does not take its entry back by being replaced")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    const auto superseded = registry.add(named().timeout(1s).build());
    const auto successor = registry.add(named().circuit_breaker(breaker).build());
    superseded.replace(named().timeout(2s).build());
    CHECK(only().pipeline.stages.at(0).kind == "circuit_breaker");
    trip(*this, breaker);
    CHECK(only().count(bw::event_kind::state_change) == 1);
    successor.replace(named().retry().build());
    CHECK(only().pipeline.stages.at(0).kind == "retry");
}

TEST_CASE_FIXTURE(observed_world, "it lists by name, and refuses what it cannot")
{
    const auto second = registry.add(named("b").build());
    registry.add(named("a").retry().build());
    CHECK(registry.snapshot().at(1).pipeline.name == "b");
    CHECK(only().pipeline.stages.empty());
    CHECK(refusal_of([&] { registry.add(bw::pipeline<>()); }).ends_with("needs a name to be in a registry"));
    CHECK(refusal_of([&] { bw::registry{ex}.add(second); }).ends_with("is in another registry"));
    registry.remove("b");
    CHECK(registry.snapshot().size() == 1);
    CHECK(refusal_of([&] { bw::registry{ex}.add(second); }) == "accepted");
}

TEST_CASE_FIXTURE(observed_world,
                  "a keyed breaker's changes name the key, on one line, and count under one policy")
{
    const bw::keyed hosts{
        [&](std::string_view) { return bw::circuit_breaker{ex, {.trip = bw::consecutive_failures{1}}}; },
        {.name = "hosts"}};
    const auto guarded = registry.add(named().add(hosts).build());
    for (const char* key : {"a", "b\nc"})
        start(guarded([] { return fails(); }, {.key = key}));
    CHECK(log.at(1) == "p: hosts[b\\x0ac]: closed -> open (consecutive failures)");
    CHECK(only().transitions.size() == 1);
}

TEST_CASE_FIXTURE(world, "a stalled listener's backlog is bounded")
{
    asio::io_context stalled;
    const bw::registry registry{stalled};
    int heard = 0;
    registry.on_event([&](const bw::event&) { ++heard; });
    const bw::circuit_breaker breaker{ex};
    breaker.force_open();
    time.poll();
    const auto guarded = registry.add(bw::pipeline_builder{ex, "p"}.circuit_breaker(breaker).build());
    for (int i = 0; i < 10'005; ++i)
        spawn(guarded(hangs, bw::as_outcome));
    time.poll();
    breaker.reset();
    time.poll();
    stalled.poll();
    CHECK(heard == 10'001);
    CHECK(registry.dropped_events() == 5);
}

TEST_CASE_FIXTURE(observed_world, "policies that refuse nothing can be named too")
{
    auto again = plain_retry(2, 1s);
    again.name = "again";
    const auto guarded =
        registry.add(named()
                         .fallback([](const bw::failure& why) { return why.policy == "gremlin" ? 1 : 0; },
                                   {.name = "spare"})
                         .retry(again)
                         .hedge({.name = "twice"})
                         .chaos({.enabled = true, .fault_rate = 1, .name = "gremlin"})
                         .build());
    std::vector<std::string> policies;
    registry.on_event([&](const bw::event& happened) { policies.push_back(happened.policy); });
    CHECK(finish(guarded([] { return gives(2); }))->value == 1);
    CHECK(policies == lines{"twice", "again", "twice", "spare"});
}

TEST_SUITE_END();
