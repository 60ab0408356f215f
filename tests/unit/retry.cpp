#include "support/load.hpp"

#include <set>
#include <stdexcept>

namespace {

struct throttled {
    std::optional<bw::duration> wait;
};

} // namespace

template <>
struct bw::result_traits<throttled> {
    static error_code error(const throttled& /*reply*/) { return bw::errc::bad_result; }
    static std::optional<bw::duration> retry_after(const throttled& reply) { return reply.wait; }
};

TEST_SUITE_BEGIN("retry");

TEST_CASE_FIXTURE(world, "it stops at the first success, and numbers the attempts")
{
    service backend{*this, [](int number) { return number < 3 ? fails() : gives(number); }};
    CHECK(finish(bw::retry{ex, plain_retry(5, 1s)}(backend.call()))->value == 3);
    CHECK(backend.starts == times{0s, 1s, 2s});
    CHECK(backend.attempts.front().number == 1);
    CHECK(backend.attempts.back().number == 3);
    CHECK(backend.attempts.back().deadline == bw::never);
}

TEST_CASE_FIXTURE(world, "by default it makes three attempts, with exponential backoff and jitter")
{
    const bw::retry retry{ex};
    std::set<bw::duration> first_delays;
    for (int i = 0; i < 20; ++i) {
        service backend{*this, failing()};
        CHECK(finish(retry(backend.call()))->code() == broken);
        REQUIRE(backend.calls() == 3);
        const auto first = backend.starts[1] - backend.starts[0];
        const auto second = backend.starts[2] - backend.starts[1];
        CHECK((first >= 50ms && first <= 100ms && second >= 100ms && second <= 200ms));
        first_delays.insert(first);
    }
    CHECK(first_delays.size() == 20);
}

TEST_CASE("jitter follows the seed")
{
    const auto run = [](std::uint64_t seed) {
        world in;
        bw::testing::seed(in.context, seed);
        return in.finish(bw::retry{in.ex}([] { return fails(); }))->ended_at;
    };
    CHECK(run(1) == run(1));
    CHECK(run(1) != run(2));
}

TEST_CASE_FIXTURE(world, "no delay still retries, lets other work run, and does not grow the stack")
{
    service backend{*this, failing()};
    int calls_when_other_work_ran = 0;
    const auto call = spawn(bw::retry{ex, plain_retry(20'000, 0s)}(backend.call()));
    asio::post(ex, [&] { calls_when_other_work_ran = backend.calls(); });
    time.poll();
    CHECK(call->code() == broken);
    CHECK(backend.calls() == 20'000);
    CHECK(calls_when_other_work_ran == 1);
}

TEST_CASE_FIXTURE(world, "it does not sleep past a deadline")
{
    service backend{*this, failing()};
    const bw::timeout limit{ex, 5s};
    const bw::retry retry{
        ex, {.max_attempts = 9, .backoff = bw::exponential_backoff{.initial = 1s, .jitter = 0}}};
    started<> call;
    SUBCASE("in a pipeline")
    {
        call = finish(bw::pipeline_builder{ex}.timeout(limit).retry(retry).build()(backend.call()));
    }
    SUBCASE("nested by hand")
    {
        call = finish(limit(retry(backend.call())));
    }
    CHECK(backend.starts == times{0s, 1s, 3s});
    CHECK(call->code() == broken);
    CHECK(call->ended_at == 3s);
}

TEST_CASE_FIXTURE(world,
                  "a backoff that ends at the deadline gives a timeout with the last error as its cause")
{
    service backend{*this, failing()};
    const bw::timeout limit{ex, 100ms};
    const bw::retry retry{ex, plain_retry(bw::unlimited, 20ms)};
    // Nested by hand, the two timers are distinct, and the deadline's was set first.
    const auto nested = finish(limit(retry(backend.call())));
    const auto stacked = finish(bw::pipeline_builder{ex}.timeout(limit).retry(retry).build()(backend.call()));
    for (const auto& call : {nested, stacked}) {
        CHECK(call->code() == bw::errc::timed_out);
        CHECK(call->details().cause.code == broken);
    }
    CHECK(backend.calls() == 10);
}

TEST_CASE_FIXTURE(world, "cancellation ends it")
{
    auto options = plain_retry(5, 10s);
    options.when = [](const bw::failure&) { return true; };
    const bw::retry retry{ex, options};
    service backend{*this, failing(1s)};
    const auto cleans_up = [&]() -> awaitable<int> {
        std::exception_ptr caught;
        try {
            co_await backend({});
        } catch (...) {
            caught = std::current_exception();
        }
        co_await asio::this_coro::reset_cancellation_state();
        std::rethrow_exception(caught);
    };
    started<> call;
    SUBCASE("during an attempt, whatever the predicate says")
    {
        call = start(retry(backend.call()));
    }
    SUBCASE("during an attempt that resets its cancellation state to clean up")
    {
        call = start(retry(cleans_up));
    }
    SUBCASE("during the backoff")
    {
        call = start(retry(backend.call()));
        time.advance(2s);
    }
    SUBCASE("when the end of the backoff is queued already")
    {
        call = start(retry(backend.call()));
        time.advance(2s);
        time.jump(9s);
    }
    SUBCASE("likewise inside a timeout")
    {
        call = start(bw::timeout{ex, 1min}(retry(backend.call())));
        time.advance(2s);
        time.jump(9s);
    }
    const auto cancelled_at = time.elapsed();
    call->cancel();
    time.run();
    CHECK(call->code() == aborted);
    CHECK(time.elapsed() == cancelled_at);
    CHECK(backend.calls() == 1);
}

TEST_CASE_FIXTURE(world, "its predicate narrows what is retried, and fails the call if it throws")
{
    auto options = plain_retry(5, 1s);
    options.when = [](const bw::failure& failure) {
        if (failure.code == asio::error::fault)
            throw std::runtime_error("predicate");
        return failure.code == broken;
    };
    const bw::retry retry{ex, options};
    service backend{*this,
                    [](int number) { return fails({}, number == 1 ? broken : asio::error::not_found); }};
    CHECK(finish(retry(backend.call()))->code() == asio::error::not_found);
    CHECK(backend.calls() == 2);
    CHECK(finish(retry([] { return fails({}, asio::error::fault); }))->code() == bw::errc::exception);
}

TEST_CASE_FIXTURE(world, "an open circuit stops it, and carries the last real error")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    const bw::retry retry{ex, plain_retry(5, 1s)};
    service backend{*this, failing()};
    started<> call;
    SUBCASE("in a pipeline")
    {
        call = finish(bw::pipeline_builder{ex}.retry(retry).circuit_breaker(breaker).build()(backend.call()));
    }
    SUBCASE("nested by hand")
    {
        call = finish(retry([&] { return breaker(backend.call()); }));
    }
    CHECK(backend.calls() == 2);
    CHECK(call->ended_at == 2s);
    CHECK(call->code() == bw::errc::circuit_open);
    CHECK(call->details().policy == "circuit_breaker");
    CHECK(call->details().cause.code == broken);
}

TEST_CASE_FIXTURE(world, "timeouts are the cause of the rejection that they lead to")
{
    const auto guarded = bw::pipeline_builder{ex}
                             .retry(plain_retry(5, 1s))
                             .circuit_breaker(small_breaker())
                             .timeout(1s)
                             .build();
    CHECK(finish(guarded([] { return hangs(); }))->details().cause.code == bw::errc::timed_out);
}

TEST_CASE_FIXTURE(world, "one call's error is not the cause of another's")
{
    finish(bw::retry{ex}([] { return fails(); }));
    CHECK(!finish(bw::timeout{ex, 1s}(hangs()))->details().cause);
}

TEST_CASE_FIXTURE(world, "each attempt has its own timeout, and finished ones leave nothing registered")
{
    const auto guarded = bw::pipeline_builder{ex}.retry(plain_retry(bw::unlimited, 0s)).timeout(1s).build();
    service backend{*this, hanging()};
    const auto call = start(guarded(backend.call()));
    time.advance(1000s);
    cancel(*call);
    time.run();
    CHECK(backend.calls() == 1001);
    CHECK(backend.cancelled == 1001);
    CHECK(call->code() == aborted);
    CHECK(time.elapsed() == 1000s);
}

TEST_CASE_FIXTURE(world, "the callable is kept whole for every attempt, after the original has gone")
{
    std::vector<std::size_t> sizes;
    const auto make = [&] {
        auto send = [&sizes, request = std::string(1024, 'x')]() -> awaitable<int> {
            co_await sleep(1ms);
            sizes.push_back(request.size());
            co_return co_await fails();
        };
        return bw::retry{ex, plain_retry(3, 1s)}(send);
    };
    CHECK(finish(make())->code() == broken);
    CHECK(sizes == std::vector<std::size_t>(3, 1024));
}

TEST_CASE_FIXTURE(world, "a service's hint lengthens the delay, up to a cap")
{
    auto options = plain_retry(2, 1s);
    options.max_retry_after = 300s;
    const bw::retry retry{ex, options};
    const auto took = [&](std::optional<bw::duration> hint) {
        const auto began = time.elapsed();
        const auto call = finish(retry([hint]() -> awaitable<throttled> { co_return throttled{hint}; }));
        CHECK(call->value.has_value());
        return call->ended_at - began;
    };
    CHECK(took(2s) == 2s);
    CHECK(took(std::nullopt) == 1s);
    CHECK(took(-1s) == 1s);
    CHECK(took(300s) == 300s);
    CHECK(took(301s) == 0s);
}

TEST_CASE_FIXTURE(world, "the default budget holds a total outage to a fifth more load")
{
    const bw::retry retry{ex};
    service backend{*this, failing()};
    for (int i = 0; i < 2000; ++i) {
        spawn(retry(backend.call(), bw::as_outcome));
        time.advance(1ms);
    }
    time.run();
    const int retries = backend.calls() - 2000;
    CHECK(retries >= 400 + 100);
    CHECK(retries <= 400 + 100 + 25);
}

TEST_CASE_FIXTURE(world, "a budget")
{
    service backend{*this, failing(1ms)};
    auto options = plain_retry(2, 1s);
    const auto retries_of = [&](int calls) {
        const bw::retry retry{ex, options};
        const int before = backend.calls();
        for (int i = 0; i < calls; ++i)
            spawn(retry(backend.call()));
        time.run();
        return backend.calls() - before - calls;
    };
    SUBCASE("is spent when a retry is scheduled")
    {
        options.budget = bw::retry_budget({.ratio = 0.2, .allowance = 0, .per_second = 0});
        CHECK(retries_of(100) == 20);
    }
    SUBCASE("does not shrink as calls fail")
    {
        options.budget = bw::retry_budget({.ratio = 1, .allowance = 0, .per_second = 0});
        CHECK(retries_of(6) == 6);
    }
    SUBCASE("is not earned by the retries themselves")
    {
        options.max_attempts = 9;
        options.budget = bw::retry_budget({.ratio = 1, .allowance = 0, .per_second = 0});
        CHECK(retries_of(1) == 1);
    }
    SUBCASE("is shared by its copies, and refills with time up to its capacity")
    {
        options.backoff = bw::constant_backoff{0s};
        options.budget = bw::retry_budget({.ratio = 0, .allowance = 5, .per_second = 1, .capacity = 8});
        CHECK(retries_of(20) == 5);
        CHECK(retries_of(20) == 0);
        time.advance(3s);
        CHECK(retries_of(20) == 3);
        time.advance(1h);
        CHECK(retries_of(20) == 8);
    }
}

TEST_CASE_FIXTURE(world, "a call earns once from a budget that policies nested by hand share")
{
    auto options = plain_retry(3, 0s);
    options.budget = bw::retry_budget({.allowance = 0, .per_second = 0});
    const bw::retry outer{ex, options};
    const bw::retry inner{ex, options};
    service backend{*this, failing()};
    for (int i = 0; i < 1000; ++i)
        start(outer([&] { return inner(backend.call()); }));
    CHECK(backend.calls() == 1200);
}

TEST_CASE_FIXTURE(world, "a burst may retry its quick failures before its successes have earned that")
{
    const bw::retry retry{ex};
    service backend{
        *this, [](int number) { return number <= 5000 && number % 20 == 0 ? fails(1ms) : gives(1, 500ms); }};
    const load calls(*this, 1ms, 1ms, 5000, [&] { return retry(backend.call()); });
    time.run();
    CHECK(calls.served() == 5000);
}

TEST_CASE_FIXTURE(world, "a total outage of such a burst sees at most 1.25 times the load")
{
    const bw::retry retry{ex};
    service backend{*this, failing(1ms)};
    const load calls(*this, 1ms, 1ms, 5000, [&] { return retry(backend.call()); });
    time.run();
    CHECK(backend.calls() <= 6250);
}

TEST_CASE_FIXTURE(world, "with nested retries, the inner budget earns once for each call")
{
    const bw::retry_budget inner_budget({.ratio = 0.5, .allowance = 0, .per_second = 0});
    const bw::retry_budget outer_budget({.ratio = 2, .allowance = 0, .per_second = 0});
    const bw::retry outer{ex, {.max_attempts = 2, .budget = outer_budget}};
    const bw::retry inner{ex, {.max_attempts = 2, .budget = inner_budget}};
    service backend{*this, failing()};
    SUBCASE("by hand")
    {
        finish(outer([&] { return inner(backend.call()); }));
    }
    SUBCASE("in a pipeline")
    {
        finish(bw::pipeline_builder{ex}.retry(outer).retry(inner).build()(backend.call()));
    }
    CHECK(backend.calls() == 2);
}

TEST_CASE_FIXTURE(world, "a budget that was moved from is still the same budget")
{
    bw::retry_budget budget({.ratio = 0, .allowance = 0, .per_second = 0});
    [[maybe_unused]] const bw::retry_budget other = std::move(budget); // NOLINT(performance-move-const-arg)
    service backend{*this, failing()};
    const bw::retry retry{ex, {.budget = budget}}; // NOLINT(bugprone-use-after-move)
    finish(retry(backend.call()));
    CHECK(backend.calls() == 1);
}

TEST_CASE_FIXTURE(
    world, "chosen rejections are retried at their retry_after, even for a call that cannot be repeated")
{
    const auto is_rate_limited = [](const bw::failure& why) { return why.code == bw::errc::rate_limited; };
    const auto guarded = bw::pipeline_builder{ex}
                             .retry({.backoff = bw::constant_backoff{0s}, .when_rejected = is_rate_limited})
                             .rate_limiter({.limit = 1})
                             .bulkhead({.max_concurrent = 1})
                             .build();
    finish(guarded([] { return gives(1); }));
    const auto second = start(guarded([] { return gives(1, 1h); }, {.repeatable = false}));
    time.advance(2s);
    CHECK(start(guarded([] { return gives(1); }))->code() == bw::errc::bulkhead_full);
    time.run();
    CHECK(second->ended_at == 1s + 1h);
}

TEST_CASE_FIXTURE(world, "an update changes the attempts of later failures")
{
    const bw::retry retry{ex, plain_retry(2, 1s)};
    retry.update(plain_retry(4, 1s));
    service backend{*this, failing()};
    finish(retry(backend.call()));
    CHECK(backend.calls() == 4);
}

TEST_SUITE_END();

TEST_CASE_FIXTURE(world, "what a failed attempt gave is not held through the backoff")
{
    using partial = std::tuple<error_code, std::shared_ptr<int>>;
    const auto connection = std::make_shared<int>();
    const auto fails_with_it = [&]() -> awaitable<partial> { co_return partial(broken, connection); };
    const auto call = start(bw::retry{ex, plain_retry(2, 1s)}(fails_with_it));
    time.advance(500ms);
    CHECK(connection.use_count() == 1);
    time.run();
    CHECK(call->ended_at == 1s);
}
