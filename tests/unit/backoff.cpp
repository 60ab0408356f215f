#include "support/service.hpp"

#include <random>
#include <set>

TEST_SUITE_BEGIN("backoff");

using bw::delay_after;

TEST_CASE("each shape gives its delays")
{
    const auto first_four = [](const bw::backoff& schedule) {
        times delays;
        for (int failed = 1; failed <= 4; ++failed)
            delays.push_back(delay_after(schedule, failed, 1));
        return delays;
    };
    CHECK(first_four(bw::constant_backoff{50ms}) == times{50ms, 50ms, 50ms, 50ms});
    CHECK(first_four(bw::linear_backoff{.initial = 1s, .max = 3500ms}) == times{1s, 2s, 3s, 3500ms});
    CHECK(first_four(bw::exponential_backoff{.initial = 1s, .max = 20s, .multiplier = 3}) ==
          times{1s, 3s, 9s, 20s});
    const auto custom = [](std::int64_t failed) { return (failed - 2) * 2s; };
    CHECK(first_four(bw::custom_backoff{.delay = custom, .max = 3s}) == times{0s, 0s, 2s, 3s});
}

TEST_CASE("no attempt number overflows, passes the cap or collapses to zero")
{
    const auto last = bw::unlimited.get();
    for (const std::int64_t failed : {31L, 32L, 33L, 63L, 64L, 65L, 1024L, 1025L, 1026L, last}) {
        CAPTURE(failed);
        for (const bw::backoff& schedule : {bw::backoff(bw::exponential_backoff{.initial = 2s, .max = 30s}),
                                            bw::backoff(bw::linear_backoff{.initial = 2s, .max = 30s})}) {
            CHECK(delay_after(schedule, failed, 0) == 15s);
            CHECK(delay_after(schedule, failed, 1) == 30s);
        }
        CHECK(delay_after(bw::exponential_backoff{.initial = 0s, .max = 60s}, failed, 1) == 0s);
    }
    CHECK(delay_after(bw::exponential_backoff{.max = bw::forever, .jitter = 0}, last, 0) == bw::forever);
}

TEST_CASE("without jitter every delay past the cap is exactly the cap")
{
    const bw::exponential_backoff schedule{.initial = 2s, .max = 5min, .jitter = 0};
    CHECK(delay_after(schedule, 8, 0.3) == 256s);
    for (int failed = 9; failed <= 200; ++failed)
        CHECK(delay_after(schedule, failed, 0.3) == 5min);
}

TEST_CASE("jitter spreads delays at the cap too")
{
    std::set<bw::duration> delays;
    for (int i = 0; i < 100; ++i)
        delays.insert(delay_after(bw::exponential_backoff{.initial = 1s, .max = 10s}, 20, i / 100.0));
    CHECK(delays.size() == 100);
    CHECK(*delays.rbegin() <= 10s);
}

TEST_CASE("any schedule keeps every delay between zero and its cap")
{
    std::mt19937_64 random(1); // NOLINT(cert-*): the seed is fixed on purpose
    const auto any_size = [&] { return static_cast<std::int64_t>(random() >> (1 + (random() % 63))); };
    std::uniform_real_distribution<double> unit;
    for (int i = 0; i < 20'000; ++i) {
        const bw::duration one(any_size());
        const bw::duration other(any_size());
        const bw::exponential_backoff schedule{std::min(one, other), std::max(one, other),
                                               1 + (unit(random) * 9), unit(random)};
        const auto delay = delay_after(schedule, std::max<std::int64_t>(any_size(), 1), unit(random));
        REQUIRE((delay >= 0s && delay <= schedule.max.get()));
    }
}

TEST_SUITE_END();
