#include "support/service.hpp"

#include <stdexcept>

TEST_SUITE_BEGIN("fallback");

TEST_CASE_FIXTURE(world, "it may be a value, a function or a coroutine, and runs only on failure")
{
    const std::vector<bw::fallback<int>> fallbacks{
        bw::fallback{7},
        bw::fallback{[] { return 7; }},
        bw::fallback{[](const bw::failure& failure) { return failure.code == broken ? 7 : 0; }},
        bw::fallback{[] { return gives(7, 1s); }},
        bw::fallback{[](const bw::failure& failure) -> awaitable<int> {
            co_await sleep(1s);
            co_return failure.code == broken&& failure.exception ? 7 : 0;
        }},
    };
    for (const auto& spare : fallbacks) {
        CHECK(finish(spare(fails()))->value == 7);
        CHECK(finish(spare(gives(1)))->value == 1);
    }
}

TEST_CASE_FIXTURE(world, "a value serves every call")
{
    const bw::fallback spare{std::string(100, 'x')};
    const auto call = []() -> awaitable<std::string> { co_return std::to_string(co_await fails()); };
    CHECK(finish(spare(call))->value == std::string(100, 'x'));
    CHECK(finish(spare(call))->value == std::string(100, 'x'));
}

TEST_CASE_FIXTURE(world, "it sees the detail of a rejection")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    bw::failure seen;
    const bw::fallback spare{[&](const bw::failure& failure) {
        seen = failure;
        return 7;
    }};
    const bw::retry retry{ex, plain_retry(3, 1s)};
    const auto call = [] { return fails(); };
    SUBCASE("in a pipeline")
    {
        finish(bw::pipeline_builder{ex}.fallback(spare).retry(retry).circuit_breaker(breaker).build()(call));
    }
    SUBCASE("nested by hand")
    {
        finish(spare(retry([&] { return breaker(call); })));
    }
    CHECK(seen.kind == bw::ending::rejection);
    CHECK(seen.code == bw::errc::circuit_open);
    CHECK(seen.policy == "circuit_breaker");
    CHECK(seen.retry_after == 9s);
    CHECK(seen.cause.code == broken);
}

TEST_CASE_FIXTURE(world, "it stays idle for an error that its predicate excludes")
{
    const bw::fallback spare{7, {.when = [](const bw::failure& failure) { return failure.code == broken; }}};
    CHECK(finish(spare(fails({}, asio::error::not_found)))->code() == asio::error::not_found);
    CHECK(finish(spare(fails()))->value == 7);
}

TEST_CASE_FIXTURE(world, "its own failure is the call's, and an outer fallback can take it")
{
    const bw::fallback throws{[]() -> int { throw std::runtime_error("no spare"); }};
    const bw::fallback fails_later{[] { return fails(1s, asio::error::fault); }};
    CHECK(finish(throws(fails()))->code() == bw::errc::exception);
    CHECK(finish(fails_later(fails()))->code() == asio::error::fault);
    const auto chain = bw::pipeline_builder{ex}.fallback(9).fallback(fails_later).fallback(throws).build();
    CHECK(finish(chain([] { return fails(); }))->value == 9);
}

TEST_CASE_FIXTURE(world,
                  "a coroutine runs outside inner deadlines and under outer ones, and can be cancelled")
{
    const auto guarded = [&](bw::duration takes) {
        return bw::pipeline_builder{ex}
            .timeout(5s)
            .fallback([takes] { return gives(7, takes); })
            .timeout(1s)
            .build();
    };
    const auto call = [] { return hangs(); };
    CHECK(finish(guarded(3s)(call))->value == 7);
    const auto too_slow = finish(guarded(1h)(call));
    CHECK(too_slow->code() == bw::errc::timed_out);
    CHECK(too_slow->ended_at == 4s + 5s);
    const auto cancelled = start(guarded(1h)(call));
    time.advance(2s);
    cancel(*cancelled);
    CHECK(cancelled->code() == aborted);
}

TEST_CASE_FIXTURE(world, "the order of the builder is the order of the policies")
{
    service backend{*this, failing()};
    const bw::retry retry{ex, plain_retry(3, 1s)};
    const bw::fallback spare{7};
    CHECK(finish(bw::pipeline_builder{ex}.fallback(spare).retry(retry).build()(backend.call()))->value == 7);
    CHECK(backend.calls() == 3);
    CHECK(finish(retry([&] { return spare(backend.call()); }))->value == 7);
    CHECK(backend.calls() == 4);
}

TEST_CASE_FIXTURE(world, "update changes which failures a fallback replaces")
{
    const bw::fallback spare{7};
    CHECK(finish(spare(fails()))->value == 7);
    spare.update({.when = [](const bw::failure& why) { return why.code != broken; }});
    CHECK(finish(spare(fails()))->code() == broken);
    spare.update({});
    CHECK(finish(spare(fails()))->value == 7);
}

TEST_SUITE_END();
