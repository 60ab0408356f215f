#include "support/load.hpp"

#include <breakwater/http.hpp>

#include <random>

namespace {

struct adaptive_world : world {
    double share_refused(const load& calls)
    {
        time.run();
        return static_cast<double>(calls.ended_with(bw::errc::bulkhead_full)) /
               static_cast<double>(calls.size());
    }

    /// A call that takes `fast` in `percent` of cases, whatever the load.
    std::function<awaitable<int>()> two_humped(unsigned percent, bw::duration fast, bw::duration slow)
    {
        return [=, this] { return seats(gives(1, chance() % 100 < percent ? fast : slow)); };
    }

    bw::bulkhead seats{ex, {.max_concurrent = 1024, .adaptive = bw::adaptive_limit{}}};
    std::mt19937 chance{1}; // NOLINT(cert-msc51-cpp): the same each time
};

} // namespace

TEST_SUITE_BEGIN("adaptive_limit");

TEST_CASE_FIXTURE(adaptive_world, "a mix of fast and slow calls is not overload")
{
    CHECK(share_refused({*this, 20s, 5ms, 1, two_humped(33, 5ms, 100ms)}) < 0.02);
}

TEST_CASE_FIXTURE(adaptive_world, "nor are bursts of them")
{
    const load learning(*this, 3s, 143ms, 60, two_humped(40, 2ms, 30ms));
    CHECK(share_refused({*this, 5s, 143ms, 60, two_humped(40, 2ms, 30ms)}) < 0.02);
}

TEST_CASE_FIXTURE(adaptive_world, "nor are bursts that queue at a service which has spare capacity")
{
    queueing_service backend{*this, 10ms};
    backend.workers = 10;
    const auto call = [&] { return seats(std::ref(backend)); };
    const load learning(*this, 10s, 1s, 200, call);
    CHECK(share_refused({*this, 10s, 1s, 200, call}) == 0);
}

TEST_CASE_FIXTURE(adaptive_world, "old evidence is forgotten")
{
    queueing_service backend{*this, 20ms};
    const auto call = [&] { return seats(std::ref(backend)); };
    const load well(*this, 2s, 5ms, 1, call);
    backend.workers = 1;
    const load slow(*this, 8s, 5ms, 1, call);
    CHECK(seats.limit() < 12);
    backend.workers = 1000;
    time.advance(1h);
    CHECK(share_refused({*this, 1h, 1min, 12, call}) == 0);
}

TEST_CASE_FIXTURE(adaptive_world, "it finds a capacity that is so low that every call misses its deadline")
{
    queueing_service backend{*this, 50ms};
    const auto call = [&] { return seats(std::ref(backend), {.deadline = time.now() + 200ms}); };
    const load well(*this, 2s, 2500us, 1, call);
    time.run();
    backend.workers = 4;
    const load falling(*this, 5s, 2500us, 1, call);
    const load settled(*this, 10s, 2500us, 1, call);
    time.run();
    CHECK(settled.served() > 600);
}

TEST_CASE_FIXTURE(adaptive_world, "it finds the concurrency above which a service answers 429")
{
    const error_code too_many{429, bw::http::status_category()};
    for (const bw::duration refusal_takes : {1ms, 50ms}) {
        int running = 0;
        const auto backend = [&]() -> awaitable<int> {
            if (running >= 20)
                co_return co_await fails(refusal_takes, too_many);
            ++running;
            co_await sleep(50ms);
            co_return --running;
        };
        const load calls(*this, 8s, 1250us, 1, [&] { return seats(backend); });
        time.advance(1h);
        const int throttled = calls.ended_with(too_many);
        CHECK(throttled < 0.15 * (throttled + calls.served()));
        CHECK(calls.served() > 8 * 400 * 0.8);
    }
}

TEST_CASE_FIXTURE(adaptive_world, "a cut that does not help is undone")
{
    const error_code too_many{429, bw::http::status_category()};
    const auto call = [&] { return seats(chance() % 5 == 0 ? fails(1ms, too_many) : gives(1, 50ms)); };
    const load learning(*this, 3s, 2ms, 1, call);
    CHECK(share_refused({*this, 5s, 2ms, 1, call}) < 0.02);
}

TEST_SUITE_END();
