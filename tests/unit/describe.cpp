#include "support/service.hpp"

TEST_SUITE_BEGIN("describe");

TEST_CASE_FIXTURE(world, "the standard pipeline")
{
    const auto standard = bw::standard_pipeline(ex, "prices");
    CHECK(to_string(standard.describe()) ==
          "prices: worst case 9300ms, 3 calls\n"
          "  timeout 'total_timeout': 10s\n"
          "  retry: 3 attempts\n"
          "  circuit_breaker: opens for 1s on 10 failures that are 50% of recent calls\n"
          "  bulkhead: 10000 at once, queue of 0\n"
          "  timeout 'attempt_timeout': 3s\n");
    service backend{*this, hanging()};
    CHECK(finish(standard(backend.call()))->ended_at <= 9300ms);
    CHECK(backend.calls() == 3);
}

TEST_CASE_FIXTURE(world, "the worst case is what a hung service really gets")
{
    const auto hedge =
        bw::hedge_options{.after = 100ms, .max_attempts = 3, .budget = bw::retry_budget::unlimited()};
    for (const auto& guarded :
         {bw::pipeline_builder{ex}.retry(plain_retry(3, 50ms)).timeout(500ms).build(),
          bw::pipeline_builder{ex}.retry(plain_retry(2, 1s)).hedge(hedge).timeout(1s).build(),
          bw::pipeline_builder{ex}.timeout(1s).build()}) {
        service backend{*this, hanging()};
        const auto began = time.elapsed();
        CHECK(finish(guarded(backend.call()))->ended_at - began == guarded.describe().worst_case_duration);
        CHECK(backend.calls() == guarded.describe().worst_case_calls);
    }
}

TEST_CASE_FIXTURE(world, "the worst case counts queues, and saturates")
{
    const auto worst = [](const bw::pipeline_builder<>& builder) {
        return builder.build().describe().worst_case_duration;
    };
    CHECK(worst(bw::pipeline_builder{ex}.bulkhead({.max_concurrent = 2, .max_queued = 3}).timeout(1s)) == 3s);
    CHECK(worst(bw::pipeline_builder{ex}.rate_limiter({.max_wait = 2s}).timeout(1s)) == 3s);
    CHECK(worst(bw::pipeline_builder{ex}.retry()) == bw::forever);
    const auto endless = bw::pipeline_builder{ex}
                             .timeout(5s)
                             .retry({.max_attempts = bw::unlimited})
                             .retry()
                             .timeout(1s)
                             .build();
    CHECK(to_string(endless.describe()).starts_with("pipeline: worst case 5s, unlimited calls"));
}

TEST_CASE_FIXTURE(world, "a stack in which a policy can never act is refused, with the reason")
{
    const auto verdict = [](const auto& builder) {
        return refusal_of([&] { std::ignore = builder.build(); });
    };
    const auto begin = [&] { return bw::pipeline_builder{ex, "p"}; };
    CHECK(verdict(begin().retry().fallback(1)) == "breakwater: pipeline 'p': the retry can never act, "
                                                  "because a fallback inside it takes every failure; list "
                                                  "the fallback first, or give it a predicate");
    CHECK(verdict(begin().retry().bulkhead().fallback([] { return 1; }).circuit_breaker()) != "accepted");
    CHECK(verdict(begin().circuit_breaker().fallback(1)) != "accepted");
    CHECK(verdict(begin().fallback(1).fallback(2)) != "accepted");
    CHECK(verdict(begin().timeout(1s).retry().timeout(5s))
              .ends_with("a timeout of 5s can never act, because one of 1s is around it"));

    CHECK(verdict(begin().retry().fallback(1, {.when = [](const bw::failure&) { return false; }})) ==
          "accepted");
    CHECK(verdict(begin().retry().fallback([] { return gives(1); })) == "accepted");
    CHECK(verdict(begin().retry().timeout(1s).fallback(1)) == "accepted");
    CHECK(verdict(begin().fallback(1).bulkhead().fallback(2)) == "accepted");
    CHECK(verdict(begin().circuit_breaker({.trip = bw::slow_call_rate{}}).fallback(1)) == "accepted");
}

TEST_SUITE_END();
