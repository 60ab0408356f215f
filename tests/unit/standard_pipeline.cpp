#include "support/load.hpp"

#include <breakwater/http.hpp>

#include <random>

namespace {

struct standard_world : world {
    bw::circuit_state state() const { return *standard.describe().stages[2].state; }

    bw::pipeline<> standard = bw::standard_pipeline(ex, "standard");
};

struct throttled_reply {
    bool is_throttled;
};

} // namespace

template <>
struct bw::result_traits<throttled_reply> {
    static error_code error(throttled_reply reply)
    {
        return reply.is_throttled ? error_code(429, bw::http::status_category()) : error_code();
    }
    static std::optional<bw::duration> retry_after(throttled_reply /*reply*/) { return 1s; }
};

TEST_SUITE_BEGIN("standard_pipeline");

TEST_CASE_FIXTURE(standard_world,
                  "a service with 20% errors serves more calls than it would with no pipeline")
{
    std::mt19937 chance(1); // NOLINT(cert-msc51-cpp): the same each time
    const auto flaky = [&] { return chance() % 5 == 0 ? fails(1ms) : gives(1, 20ms); };
    for (const int at_once : {1, 10}) {
        const load calls(*this, 10s, at_once * 5ms, at_once, [&] { return standard(flaky); });
        time.run();
        CHECK(calls.share_served() > 0.9);
    }
}

TEST_CASE_FIXTURE(standard_world, "errors that come back first in a burst, or last, do not open it")
{
    for (const bw::duration failing_takes : {5ms, 200ms}) {
        int attempts = 0;
        const auto backend = [&] {
            ++attempts;
            return attempts <= 1000 && attempts % 5 == 0 ? fails(failing_takes) : gives(1, 100ms);
        };
        const load calls(*this, 1ms, 1ms, 1000, [&] { return standard(backend); });
        time.run();
        // Successes that come first earn more retries than the budget can save.
        CHECK(calls.served() >= (failing_takes < 100ms ? 1000 : 900));
        CHECK(calls.ended_with(bw::errc::circuit_open) == 0);
    }
    CHECK(state() == circuit_state::closed);
}

TEST_CASE_FIXTURE(standard_world, "a few bad requests and their retries do not open it")
{
    for (int i = 0; i < 9; ++i)
        CHECK(finish(standard([] { return fails(); }))->code() == broken);
    CHECK(state() == circuit_state::closed);
}

TEST_CASE_FIXTURE(standard_world, "a slow, lone caller opens it")
{
    for (int i = 0; i < 10; ++i) {
        time.advance(1min);
        finish(standard([] { return fails(); }));
    }
    CHECK(state() == circuit_state::open);
}

TEST_CASE_FIXTURE(standard_world, "it refuses none of 3,000 calls a second of 100 ms")
{
    const load calls(*this, 200ms, 1ms, 3, [&] { return standard([] { return gives(1, 100ms); }); });
    time.run();
    CHECK(calls.served() == 600);
}

TEST_CASE_FIXTURE(standard_world, "a hung service is spared although its callers have deadlines")
{
    service backend{*this, hanging()};
    const load calls(*this, 60s, 100ms, 1,
                     [&] { return standard(backend.call(), {.deadline = time.now() + 2s}); });
    time.run();
    CHECK(backend.calls() <= 100);
}

TEST_CASE_FIXTURE(standard_world, "after a second of 429s, calls get through again within 1.5 s")
{
    const auto backend = [&]() -> awaitable<throttled_reply> {
        co_return throttled_reply{time.elapsed() < 1s};
    };
    const auto call = [&]() -> awaitable<int> {
        const throttled_reply reply = co_await standard(backend);
        co_return reply.is_throttled ? 0 : 1;
    };
    const load during(*this, 2500ms, 10ms, 1, call);
    const load after(*this, 1s, 10ms, 1, call);
    time.run();
    CHECK(during.ended_with(bw::errc::circuit_open) > 0);
    CHECK(after.served() == 100);
}

TEST_CASE_FIXTURE(world, "each of its settings can be changed")
{
    const auto standard = bw::standard_pipeline(ex, "old",
                                                {.total_timeout = 20s,
                                                 .retry = {.max_attempts = 2},
                                                 .trip = bw::consecutive_failures{5},
                                                 .open_for = 10s,
                                                 .trial_calls = 3,
                                                 .max_concurrent = 256,
                                                 .attempt_timeout = 4s});
    CHECK(to_string(standard.describe()) == "old: worst case 8100ms, 2 calls\n"
                                            "  timeout 'total_timeout': 20s\n"
                                            "  retry: 2 attempts\n"
                                            "  circuit_breaker: opens for 10s on 5 failures in a row\n"
                                            "  bulkhead: 256 at once, queue of 0\n"
                                            "  timeout 'attempt_timeout': 4s\n");
}

TEST_CASE_FIXTURE(world, "under its rule, the majority of the trials decides")
{
    const bw::circuit_breaker breaker{ex, bw::standard_breaker_options()};
    for (const int failing_trials : {3, 2}) {
        while (breaker.state() == circuit_state::closed)
            start(breaker(fails()));
        time.advance(10s);
        for (int i = 0; i < 5; ++i)
            start(breaker(i < failing_trials ? fails() : gives(1)));
        CHECK(breaker.state() == (failing_trials == 3 ? circuit_state::open : circuit_state::closed));
    }
}

TEST_SUITE_END();
