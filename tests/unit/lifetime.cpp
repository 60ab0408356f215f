#include "support/service.hpp"

namespace {

using token = std::shared_ptr<int>;

awaitable<int> holding(token /*kept*/, awaitable<int> call)
{
    co_return co_await std::move(call);
}

/// Suspends calls in every place that there is, each holding `kept`.
void suspend_everywhere(world& in, const bw::circuit_breaker& half_open, const bw::bulkhead& seats,
                        const token& kept)
{
    const auto hold = [&](awaitable<int> call) { CHECK(!in.start(holding(kept, std::move(call)))->done()); };
    const bw::timeout limit{in.ex, 1h};
    const auto both = [](awaitable<int> first, awaitable<int> second) -> awaitable<int> {
        co_await bw::gather(std::move(first), std::move(second));
        co_return 0;
    };
    hold(half_open(holding(kept, hangs())));
    hold(half_open(hangs()));
    hold(limit(seats(holding(kept, hangs()))));
    for (int i = 0; i < 3000; ++i)
        hold(i % 2 == 0 ? seats(hangs()) : limit(seats(hangs())));
    hold(bw::retry{in.ex, plain_retry(2, 1h)}([] { return fails(); }));
    hold(bw::fallback{[] { return hangs(); }}(fails()));
    hold(limit(both(holding(kept, hangs()), limit(seats(hangs())))));
}

bw::circuit_breaker half_open_breaker(world& in)
{
    auto options = small_breaker();
    options.wait_for_verdict = true;
    const bw::circuit_breaker breaker{in.ex, options};
    trip(in, breaker);
    in.time.advance(10s);
    return breaker;
}

} // namespace

TEST_SUITE_BEGIN("lifetime");

TEST_CASE_FIXTURE(world, "destroying the callers' context frees their frames and gives back their permits")
{
    const auto breaker = half_open_breaker(*this);
    const bw::bulkhead seats{ex, {.max_concurrent = 1, .max_queued = 9999}};
    const auto kept = std::make_shared<int>();
    started<> survivor;
    {
        world doomed;
        suspend_everywhere(doomed, breaker, seats, kept);
        time.poll();
        doomed.time.poll();
        survivor = start(seats(gives(7)));
    }
    CHECK(kept.use_count() == 1);
    time.poll();
    CHECK(survivor->value == 7);
    CHECK(seats.running() == 0);
    CHECK(seats.queued() == 0);
    CHECK(start(breaker(gives(1)))->value == 1);
}

TEST_CASE("destroying a context whose suspended calls hold the last handles leaks nothing")
{
    const auto kept = std::make_shared<int>();
    {
        world doomed;
        const auto breaker = half_open_breaker(doomed);
        breaker.on_state_change([kept](const bw::state_change&) {});
        suspend_everywhere(doomed, breaker,
                           bw::bulkhead{doomed.ex, {.max_concurrent = 1, .max_queued = 9999}}, kept);
    }
    CHECK(kept.use_count() == 1);
}

TEST_CASE("the caller's cancellation signal may be destroyed before or after the context")
{
    const auto kept = std::make_shared<int>();
    for (const bool signal_first : {false, true}) {
        started<> call;
        {
            world doomed;
            call = doomed.start(bw::timeout{doomed.ex, 1s}(holding(kept, hangs())));
            if (signal_first)
                call->signal.slot().clear();
        }
        call->cancel();
        CHECK(kept.use_count() == 1);
    }
}

TEST_CASE("a gather's caller outlasts its branches when the context is destroyed")
{
    std::string log;
    const auto note = [&](const char* who) {
        return std::shared_ptr<int>(nullptr, [&log, who](int*) { log += who; });
    };
    const auto scenario = [&]() -> awaitable<void> {
        const auto local = note("caller");
        auto all = bw::gather(holding(note("branch "), hangs()), holding(note("branch "), hangs()));
        co_await std::move(all);
    };
    world().start(scenario());
    CHECK(log == "branch branch caller");
}

TEST_CASE_FIXTURE(world, "a call in flight keeps its pipeline alive, and no longer")
{
    const auto kept = std::make_shared<int>(7);
    auto guarded = bw::pipeline_builder{ex}
                       .fallback([kept] { return *kept; })
                       .retry()
                       .circuit_breaker()
                       .bulkhead()
                       .build();
    const auto call = start(guarded([] { return fails(1s); }));
    guarded = {};
    CHECK(kept.use_count() == 2);
    time.run();
    CHECK(call->value == 7);
    CHECK(kept.use_count() == 1);
}

TEST_CASE_FIXTURE(world, "a finished call keeps no exception alive")
{
    const auto kept = std::make_shared<int>();
    const auto throws = [&]() -> awaitable<int> {
        co_await gives(0);
        throw token(kept);
    };
    CHECK(finish(bw::fallback{1}(bw::retry{ex}(throws)))->value == 1);
    CHECK(kept.use_count() == 1);
}

TEST_CASE_FIXTURE(world, "dropped breakers are freed in any state")
{
    const auto kept = std::make_shared<int>();
    for (int i = 0; i < 1000; ++i) {
        const bw::circuit_breaker breaker{ex, small_breaker()};
        breaker.on_state_change([kept](const bw::state_change&) {});
        trip(*this, breaker);
        time.advance(i % 2 * 10s);
        start(breaker(gives(1)));
    }
    CHECK(kept.use_count() == 1);
    CHECK(!time.advance_to_next_timer());
}

TEST_CASE_FIXTURE(world, "a replaced plan lasts as long as its calls, and no longer")
{
    const bw::pipeline<int> guarded;
    std::vector<std::weak_ptr<int>> plans;
    std::vector<started<>> calls;
    for (int i = 0; i < 4; ++i) {
        const auto kept = std::make_shared<int>(i);
        plans.push_back(kept);
        guarded.replace(bw::pipeline_builder{ex}.fallback([kept] { return *kept; }).build());
        calls.push_back(start(guarded([i] { return fails(i % 2 * 1s); })));
    }
    const auto alive = [&] {
        std::string marks;
        for (const auto& each : plans)
            marks += each.expired() ? '-' : 'x';
        return marks;
    };
    CHECK(alive() == "-x-x");
    time.run();
    CHECK(alive() == "---x");
    for (int i = 0; i < 4; ++i)
        CHECK(calls.at(i)->value == i);
}

TEST_CASE_FIXTURE(world, "nothing of an abandonable call that ends in time outlasts its return")
{
    const auto kept = std::make_shared<int>();
    const bw::timeout limit{ex, 2s, {.abandon = true}};
    const auto scenario = [&](bw::duration takes) -> awaitable<long> {
        {
            const auto call = [kept, takes] { return gives(1, takes); };
            auto guarded = limit(call);
            co_await std::move(guarded);
        }
        co_return kept.use_count();
    };
    CHECK(finish(scenario(0s))->value == 1);
    CHECK(finish(scenario(1s))->value == 1);
}

TEST_CASE("a call on one context may keep policies alive after their own context has gone")
{
    auto home = std::make_unique<asio::io_context>();
    asio::io_context away;
    int ended = 0;
    {
        const bw::registry registry{*home};
        const auto guarded =
            registry.add(bw::pipeline_builder{*home, "away"}
                             .cache<int>()
                             .circuit_breaker({.trip = bw::consecutive_failures{1} | bw::slow_call_rate{}})
                             .rate_limiter()
                             .build());
        for (const bw::duration takes : {bw::duration(1ms), bw::forever})
            asio::co_spawn(away,
                           guarded([takes] { return fails(takes); }, {.key = std::to_string(takes.count())}),
                           [&](const std::exception_ptr& /*any*/, int /*none*/) { ++ended; });
        away.poll();
    }
    home.reset();
    while (ended == 0)
        away.run_one();
    CHECK(ended == 1);
}

TEST_CASE_FIXTURE(world, "a user's stage keeps its local until work that was abandoned inside it has ended")
{
    struct permit {
        explicit permit(int& count) : held(++count) {}
        permit(const permit&) = delete;
        permit& operator=(const permit&) = delete;
        ~permit() { --held; }

        int& held;
    };
    struct counting_stage : bw::stateful_stage<permit> {
        counting_stage() : stateful_stage("counting") {}
        bw::step enter(bw::call_context& call) override
        {
            return emplace_local(call, held), bw::step::inward;
        }

        int held = 0;
    };
    const auto stage = std::make_shared<counting_stage>();
    const bw::timeout limit{ex, 1s, {.abandon = true}};
    const auto slow = [] { return deaf(gives(1, 5s)); };
    SUBCASE("in a pipeline")
    {
        finish(bw::pipeline_builder{ex}.add(stage).timeout(limit).build()(slow));
    }
    SUBCASE("by hand")
    {
        finish(bw::policy<>{stage}([&] { return limit(slow); }));
    }
    CHECK(stage->held == 1);
    time.run();
    CHECK(stage->held == 0);
}

TEST_CASE_FIXTURE(world, "a pipeline for any type cannot be given a fallback through a typed copy")
{
    const auto untyped = bw::pipeline_builder{ex, "any"}.timeout(1s).build();
    const bw::pipeline<int> typed = untyped;
    CHECK_THROWS_AS(typed.replace(bw::pipeline_builder{ex}.fallback(0).build()), std::invalid_argument);
    typed.replace(bw::pipeline_builder{ex}.timeout(2s).build());
    CHECK(finish(untyped([] { return sleep(1h); }))->ended_at == 2s);
}

TEST_SUITE_END();
