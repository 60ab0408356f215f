#include "support/service.hpp"

TEST_SUITE_BEGIN("chaos");

TEST_CASE_FIXTURE(world, "it is off unless asked for, and its faults count as the service's")
{
    const bw::chaos chaos{ex, {.fault_rate = 1}};
    const bw::circuit_breaker breaker{ex, small_breaker()};
    const auto guarded =
        bw::pipeline_builder{ex}.retry(plain_retry(2, 0s)).circuit_breaker(breaker).chaos(chaos).build();
    service backend{*this, healthy()};
    CHECK(start(guarded(backend.call()))->value == 1);
    chaos.enable(true);
    const auto call = start(guarded(backend.call()));
    CHECK(call->code() == asio::error::connection_reset);
    CHECK(call->details().policy == "chaos");
    CHECK(breaker.state() == circuit_state::open);
    CHECK(backend.calls() == 1);
}

TEST_CASE_FIXTURE(world, "its delays count as the service's")
{
    const bw::chaos chaos{ex, {.enabled = true, .delay_rate = 1, .delay = 5s}};
    CHECK(finish(chaos(gives(1)))->ended_at == 5s);
    const auto guarded = bw::pipeline_builder{ex}.timeout(1s).chaos(chaos).build();
    CHECK(finish(guarded([] { return gives(1); }))->details().kind == bw::ending::failure);
}

TEST_CASE("its faults come at the given rate, and follow the seed")
{
    const auto pattern = [](std::uint64_t seed) {
        world in;
        bw::testing::seed(in.context, seed);
        const bw::chaos chaos{in.ex, {.enabled = true, .fault_rate = 0.3}};
        std::string endings;
        for (int i = 0; i < 1000; ++i)
            endings += in.start(chaos(gives(1), bw::as_outcome))->value->has_value() ? '.' : 'x';
        return endings;
    };
    CHECK(std::abs(std::ranges::count(pattern(1), 'x') - 300) < 50);
    CHECK(pattern(1) == pattern(1));
    CHECK(pattern(1) != pattern(2));
}

TEST_CASE_FIXTURE(world, "an update changes what it injects")
{
    const bw::chaos faults{ex};
    faults.update({.enabled = true, .fault_rate = 1, .fault = asio::error::timed_out});
    CHECK(start(faults(gives(1)))->code() == asio::error::timed_out);
}

TEST_SUITE_END();
