// The classes that decide, stepped directly, with no call and no coroutine.

#include "policies/bulkhead/limit_finder.hpp"
#include "policies/circuit_breaker/circuit.hpp"
#include "policies/rate_limiter/token_bucket.hpp"
#include "support/world.hpp"

#include <breakwater/service_judge.hpp>

#include <cmath>

namespace {

using bw::service_health;
using bw::detail::circuit;
using bw::detail::cohort_summary;
using bw::detail::limit_finder;
using bw::detail::pipeline_fsm;
using bw::detail::share_window;

bw::time_point at(bw::duration since_start)
{
    return bw::time_point(since_start);
}

/// A cohort that used all of `limit`, at a service that slows in proportion above `capacity`.
cohort_summary cohort_at(std::int64_t limit, double capacity, double unloaded_seconds = 0.01)
{
    const double delay = std::log(unloaded_seconds * std::max(1.0, static_cast<double>(limit) / capacity));
    const auto running = static_cast<double>(limit);
    return {.size = 48,
            .served = 48,
            .delay = delay,
            .served_delay = delay,
            .concurrency = running,
            .served_concurrency = running,
            .peak = limit,
            .met = limit,
            .length = 100ms};
}

} // namespace

TEST_SUITE_BEGIN("decisions");

TEST_CASE("pipeline_fsm visits only the hooks that have something to do")
{
    using state = pipeline_fsm::state;
    const std::vector<bw::detail::stage_entry> stages{
        {nullptr, {.enter = false, .leave_on_success = false}}, {nullptr, {}}, {nullptr, bw::enter_only}};
    pipeline_fsm fsm;
    const auto take = [&](bw::step next, bool has_succeeded = true) {
        const state reached = fsm.resume(next, stages, has_succeeded);
        return std::pair(reached, fsm.depth());
    };
    CHECK(take(bw::step::inward) == std::pair(state::entering, 2U));
    CHECK(take(bw::step::wait) == std::pair(state::waiting, 2U));
    CHECK(take(bw::step::inward) == std::pair(state::entering, 3U));
    CHECK(take(bw::step::inward) == std::pair(state::attempting, 4U));
    CHECK(take(bw::step::outward) == std::pair(state::leaving, 2U));
    SUBCASE("after a success")
    {
        CHECK(take(bw::step::outward) == std::pair(state::finished, 0U));
    }
    SUBCASE("after a failure")
    {
        CHECK(take(bw::step::outward, false) == std::pair(state::leaving, 1U));
    }
    SUBCASE("as a task, inside its floor")
    {
        fsm = pipeline_fsm(2);
        CHECK(take(bw::step::inward) == std::pair(state::entering, 3U));
        CHECK(take(bw::step::outward, false) == std::pair(state::finished, 2U));
    }
}

TEST_CASE("service_judge")
{
    bw::service_judge judge;
    const auto cut_after = [&](bw::duration took, bw::duration now) {
        return judge.judge({.by = bw::cut_off::reason::deadline, .service_time = took}, at(now));
    };
    const auto succeed = [&](int times, bw::duration took, bw::duration now) {
        for (int i = 0; i < times; ++i)
            judge.note_success(took, at(now));
    };
    SUBCASE("blames an attempt that had a whole timeout, unless our loop was stalled")
    {
        CHECK(judge.judge({.had_whole_timeout = true}, at(1s)) == service_health::failing);
        CHECK(judge.judge({.had_whole_timeout = true, .loop_was_stalled = true}, at(1s)) ==
              service_health::unknown);
    }
    SUBCASE("takes a second for overdue while it knows too little")
    {
        succeed(9, 10ms, 0s);
        CHECK(cut_after(1s, 5s) == service_health::unknown);
        CHECK(cut_after(1001ms, 5s) == service_health::failing);
    }
    SUBCASE("and then 1.5 times the 90th percentile, however old the samples are")
    {
        succeed(64, 100ms, 0s);
        CHECK(cut_after(150ms, 24h) == service_health::unknown);
        CHECK(cut_after(151ms, 24h) == service_health::failing);
    }
    SUBCASE("but not what has lately succeeded")
    {
        succeed(1, 3s, 0s);
        succeed(64, 100ms, 0s);
        CHECK(cut_after(3s, 10s) == service_health::unknown);
        CHECK(cut_after(3s, 13s) == service_health::failing);
    }
    SUBCASE("nor a miss while others are answered")
    {
        succeed(64, 5ms, 990ms);
        CHECK(cut_after(20ms, 1s) == service_health::unknown);
    }
    SUBCASE("blames a long silence, even if no attempt is overdue")
    {
        succeed(64, 100ms, 0s);
        for (int i = 1; i <= 20; ++i)
            CHECK(cut_after(120ms, i * 1s) == service_health::unknown);
        CHECK(cut_after(120ms, 21s) == service_health::failing);
    }
}

TEST_CASE("share_window")
{
    share_window window;
    window.update({});
    const auto fails_at = [&](bw::duration now) {
        const share_window::ticket call = window.begin();
        window.end(call);
        return window.record_failure(call, at(now), 1s);
    };
    const auto failures_to_trip = [&](bw::duration now) {
        int failures = 1;
        while (!fails_at(now) && failures < 1000)
            ++failures;
        return failures;
    };
    const auto succeed = [&](int times) {
        for (int i = 0; i < times; ++i)
            window.record_success(at(0s));
    };
    SUBCASE("needs ten failures")
    {
        CHECK(failures_to_trip(0s) == 10);
    }
    SUBCASE("and half of the last hundred results")
    {
        succeed(500);
        CHECK(failures_to_trip(9s) == 50);
    }
    SUBCASE("of which none is older than ten seconds")
    {
        succeed(500);
        CHECK(failures_to_trip(11s) == 10);
    }
    SUBCASE("and of the calls that are running, until those are overdue")
    {
        for (int i = 0; i < 30; ++i)
            window.begin();
        for (int i = 0; i < 29; ++i)
            CHECK(!fails_at(0s));
        window.clear();
        CHECK(failures_to_trip(2s) == 10);
    }
}

TEST_CASE_FIXTURE(world, "circuit counts a result only in the phase that admitted its call")
{
    const bw::context_handle home(ex);
    std::vector<circuit_state> states;
    circuit machine(home, [&](const bw::state_change& change) { states.push_back(change.to); });
    machine.update(bw::detail::breaker_settings({.trip = bw::consecutive_failures{2}, .trial_calls = 2}));
    const circuit::fault failure{{broken, nullptr}};

    const circuit::phase closed = machine.look();
    CHECK(machine.record(closed, &failure, false));
    CHECK(machine.has_history());
    CHECK(machine.record(closed, &failure, false));
    CHECK(machine.cause().code == broken);
    CHECK(!machine.record(closed, nullptr, false));
    time.advance(10s);
    const circuit::phase half_open = machine.look();
    CHECK(!machine.record(closed, &failure, false));
    CHECK(machine.record(half_open, nullptr, false));
    CHECK(machine.record(half_open, nullptr, false));
    CHECK(states == std::vector{circuit_state::open, circuit_state::half_open, circuit_state::closed});
    CHECK(machine.stale_results() == 2);
    CHECK(!machine.has_history());
}

TEST_CASE("token_bucket rounds no rate")
{
    bw::detail::token_bucket bucket(3, 1s, 2);
    CHECK(bucket.ready_at(2) <= at(0s));
    bucket.take(2, at(0s));
    CHECK(bucket.spent(at(0s)) == doctest::Approx(2));
    CHECK(bucket.ready_at(1) == at(333'333'334ns));
    for (int i = 1; i < 3000; ++i)
        bucket.take(1, bucket.ready_at(1));
    CHECK(bucket.ready_at(1) == at(1000s));
    CHECK(bucket.is_full(at(1001s)));
}

TEST_CASE("limit_finder")
{
    limit_finder finder({.min = 1, .initial = 16, .max = 1000, .tolerance = 1.5});
    const auto run = [&](int cohorts, double capacity, double unloaded_seconds = 0.01) {
        for (int i = 0; i < cohorts; ++i)
            finder.judge(cohort_at(finder.limit(), capacity, unloaded_seconds));
        return finder.limit();
    };
    SUBCASE("doubles while the service shows no strain")
    {
        CHECK(run(3, 1e9) == 128);
    }
    SUBCASE("stays near the capacity")
    {
        run(30, 50);
        for (int i = 0; i < 100; ++i)
            CHECK(std::abs(std::log2(static_cast<double>(run(1, 50)) / 50)) <= 1.5);
    }
    SUBCASE("undoes a cut if the service has only become slower")
    {
        CHECK(run(10, 1e9) == 1000);
        CHECK(run(2, 1e9, 0.1) == 500);
        CHECK(run(1, 1e9, 0.1) == 1000);
        CHECK(run(50, 1e9, 0.1) == 1000);
    }
    SUBCASE("goes to its least when no call is served, and forgets that in time")
    {
        run(2, 1e9);
        finder.judge({.size = 48, .lost = 48, .concurrency = 64, .peak = 64, .met = 64, .length = 1s});
        CHECK(finder.ceiling() == 1);
        finder.note_idleness(10s, {});
        CHECK(finder.ceiling() == 1);
        finder.note_idleness(1h, {});
        CHECK(finder.ceiling() == 1000);
    }
}

TEST_SUITE_END();
