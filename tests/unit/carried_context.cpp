#include "support/service.hpp"

namespace {

struct spawning : world {
    /// Makes a guarded call with `options`, and gives its context.
    bw::carried_context context_of_call(const bw::call_options& options)
    {
        return *finish(bw::timeout{ex, 1h}(bw::current_context, options))->value;
    }

    bw::retry again{ex, plain_retry(3, 1ms)};
    service backend{*this, failing()};
};

} // namespace

TEST_SUITE_BEGIN("carried_context");

TEST_CASE_FIXTURE(spawning, "a carried context takes the deadline, the priority and the repeat mark along")
{
    const auto carried =
        context_of_call({.deadline = time.now() + 1s, .repeatable = false, .priority = bw::priority::high});
    CHECK(finish(carried(again(backend.call())))->code() == broken);
    REQUIRE(backend.calls() == 1);
    CHECK(backend.attempts[0].priority == bw::priority::high);
    CHECK(backend.attempts[0].deadline == carried.deadline());

    const auto hanging = finish(carried(hangs()));
    CHECK(hanging->code() == bw::errc::timed_out);
    CHECK(hanging->ended_at == 1s);
}

TEST_CASE_FIXTURE(spawning, "outside a guarded call there is nothing to carry")
{
    const bw::carried_context carried = *finish(bw::current_context())->value;
    CHECK(carried.deadline() == bw::never);
    finish(carried(again(backend.call())));
    CHECK(backend.calls() == 3);
}

TEST_CASE_FIXTURE(spawning, "work that is spawned without it is free of the call")
{
    const auto handler = [&]() -> awaitable<int> {
        spawn(again(backend.call()));
        co_return co_await hangs();
    };
    finish(bw::timeout{ex, 1us}(handler, {.repeatable = false, .priority = bw::priority::low}));
    time.run();
    REQUIRE(backend.calls() == 3);
    CHECK(backend.attempts[2].priority == bw::priority::normal);
    CHECK(backend.attempts[2].deadline == bw::never);
}

TEST_CASE_FIXTURE(spawning, "a draining pipeline lets through work that carries an earlier call's context")
{
    const bw::pipeline<> shop;
    const auto call_shop = [&]() -> awaitable<int> { co_return co_await shop([] { return gives(1); }); };
    const auto earlier = context_of_call({});
    finish(shop.drain(1s));
    CHECK(finish(earlier(call_shop()))->value == 1);
    CHECK(finish(context_of_call({})(call_shop()))->code() == bw::errc::draining);
}

TEST_SUITE_END();
