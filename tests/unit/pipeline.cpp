#include "support/service.hpp"

#include <cmath>
#include <map>
#include <stdexcept>

namespace {

/// Writes down each hook, and its local's end.
class tracer : public bw::stateful_stage<std::shared_ptr<void>> {
public:
    tracer(std::string_view name, std::string& log) : stateful_stage(name), log_(log) {}

    bw::step enter(bw::call_context& call) override
    {
        log_ += " >" + name();
        emplace_local(call, nullptr, [this](void*) { log_ += " ~" + name(); });
        return bw::step::inward;
    }

    bw::step leave(bw::call_context& /*call*/) override
    {
        log_ += " <" + name();
        return bw::step::outward;
    }

private:
    std::string& log_;
};

class hooks : public bw::stage {
public:
    using hook = std::function<bw::step(bw::call_context&)>;

    explicit hooks(hook on_enter) : stage("own"), enter_(std::move(on_enter)) {}
    bw::step enter(bw::call_context& call) override { return enter_(call); }

private:
    hook enter_;
};

} // namespace

TEST_SUITE_BEGIN("pipeline");

TEST_CASE_FIXTURE(world, "stages are entered in the order listed and left in reverse")
{
    std::string log;
    auto builder = bw::pipeline_builder{ex}.add(std::make_shared<tracer>("a", log));
    builder.retry(plain_retry(2, 1s));
    builder.add(std::make_shared<tracer>("b", log));
    finish(builder.build()([] { return fails(); }));
    CHECK(log == " >a >b <b ~b >b <b ~b <a ~a");
}

TEST_CASE_FIXTURE(world, "a user's stage")
{
    service backend{*this, healthy()};
    const bw::bulkhead seats{ex, {.max_concurrent = 1}};
    const auto with = [&](hooks::hook hook) {
        return bw::pipeline_builder{ex}
            .bulkhead(seats)
            .add(std::make_shared<hooks>(std::move(hook)))
            .build()(backend.call());
    };
    SUBCASE("can reject")
    {
        const auto call =
            start(with([](auto& inner) { return inner.reject(bw::errc::rate_limited, inner.now() + 2s); }));
        CHECK(call->details().policy == "own");
        CHECK(call->details().retry_after == 2s);
    }
    SUBCASE("can answer")
    {
        CHECK(start(with([](auto& call) { return call.set_result(9), bw::step::outward; }))->value == 9);
    }
    SUBCASE("can wait to be woken, and a waker outlives its call")
    {
        bw::waker waker;
        const auto call = start(with([&](auto& inner) { return waker = inner.suspend(), bw::step::wait; }));
        time.advance(1h);
        waker.wake();
        time.poll();
        waker.wake();
        CHECK(backend.starts == times{1h});
        backend.starts.clear();
    }
    SUBCASE("can await something, and then let the call in or refuse it")
    {
        const auto look_up = [](bw::call_context& call, bool is_allowed) -> awaitable<void> {
            co_await sleep(1s);
            if (!is_allowed)
                std::ignore = call.reject(asio::error::no_permission);
        };
        CHECK(finish(with([&](auto& call) {
                  return call.run(look_up(call, false), bw::step::inward);
              }))->code() == asio::error::no_permission);
        CHECK(finish(with([&](auto& call) {
                  return call.run(look_up(call, true), bw::step::inward);
              }))->value == 1);
        CHECK(std::exchange(backend.starts, {}) == times{2s});
    }
    SUBCASE("is not shown an earlier call's failure")
    {
        finish(with([](auto& call) { return call.fail(broken); }));
        CHECK(start(with([](auto& call) {
                  return call.set_result(call.failure().code.value()), bw::step::outward;
              }))->value == 0);
    }
    SUBCASE("fails the call if it throws or breaks the interface")
    {
        for (const hooks::hook& mistake : std::vector<hooks::hook>{
                 [](auto&) -> bw::step { throw std::logic_error("stage"); },
                 [](auto& call) { return call.set_result("wrong type"), bw::step::outward; },
                 [](auto& call) { return call.reject({}); },
                 [](auto&) { return bw::step::outward; },
                 [](auto&) { return bw::step::wait; },
                 [](auto&) { return bw::step::run; },
             })
            CHECK_THROWS_AS(std::rethrow_exception(finish(with(mistake))->exception), std::logic_error);
    }
    CHECK(backend.calls() == 0);
    CHECK(seats.running() == 0);
}

TEST_CASE_FIXTURE(world, "an existing policy is shared, and options make a new one")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    std::map<std::string, bw::pipeline<int>> pipelines;
    pipelines["shared"] = bw::pipeline_builder{ex, "shared"}.circuit_breaker(breaker).build();
    pipelines["own"] = bw::pipeline_builder{ex}.circuit_breaker(small_breaker()).build();
    trip(*this, breaker);
    const auto call = [] { return gives(1); };
    CHECK(start(pipelines["shared"](call))->code() == bw::errc::circuit_open);
    CHECK(start(pipelines["own"](call))->value == 1);
    CHECK(start(pipelines["empty"](call))->value == 1);
    CHECK(pipelines["shared"].name() == "shared");
}

TEST_CASE_FIXTURE(world, "the callable is copied in, unless it is borrowed")
{
    auto counts = [calls = 0]() mutable { return gives(++calls); };
    const bw::retry retry{ex};
    CHECK(start(retry(counts))->value == 1);
    CHECK(start(retry(std::ref(counts)))->value == 1);
    CHECK(start(retry(counts))->value == 2);
}

TEST_CASE_FIXTURE(world, "policies may be made inside the co_await expression")
{
    const auto scenario = [&]() -> awaitable<int> {
        const auto one = [] { return gives(1, 1ms); };
        int sum = co_await bw::timeout{ex, 1s}(one);
        sum += co_await bw::retry{ex, {.max_attempts = 2}}(one);
        sum += co_await bw::bulkhead{ex, {.max_concurrent = 1}}(one);
        sum += co_await bw::circuit_breaker{ex, {.trial_calls = 1}}(one);
        sum += co_await bw::fallback{0}(one);
        sum += co_await bw::pipeline_builder{ex, "all"}
                   .fallback(0)
                   .retry()
                   .circuit_breaker()
                   .timeout(1s)
                   .build()(one);
        co_return sum;
    };
    CHECK(finish(scenario())->value == 6);
}

TEST_CASE_FIXTURE(world, "the test kit runs a scenario to its end")
{
    CHECK(time.run(gives(7, 1h)) == 7);
    CHECK(time.elapsed() == 1h);
    CHECK_THROWS_AS(time.run(fails(1s)), system_error);
    CHECK_THROWS_AS(time.run(sleep(bw::forever)), std::logic_error);
}

TEST_CASE_FIXTURE(world, "bad options are refused with the option, the value and the valid range")
{
    const auto retry = [&](const bw::retry_options& options) {
        return refusal_of([&] { bw::retry{ex, options}; });
    };
    const auto seats = [&](const bw::bulkhead_options& options) {
        return refusal_of([&] { bw::bulkhead{ex, options}; });
    };
    const auto budget = [&](const bw::retry_budget_options& options) {
        return refusal_of([&] { bw::retry_budget{options}; });
    };
    const auto breaker = [&](const bw::circuit_breaker_options& options) {
        return refusal_of([&] { bw::circuit_breaker{ex, options}; });
    };
    const auto limit = [&](bw::time_span length, const bw::timeout_options& options = {}) {
        return refusal_of([&] { bw::timeout{ex, length, options}; });
    };
    CHECK(limit(-5ms) == "breakwater: timeout: limit is -5ms, but must be more than 0");
    CHECK(retry({.max_attempts = 0}) == "breakwater: retry: max_attempts is 0, but must be at least 1");
    CHECK(seats({.max_queued = -1}) ==
          "breakwater: bulkhead: max_queued is -1, but must be from 0 to 1000000000");
    CHECK(retry({.backoff = bw::exponential_backoff{.initial = 20s}}) ==
          "breakwater: retry: backoff.max is 10s, but must be at least backoff.initial, which is 20s");
    CHECK(retry({.backoff = bw::constant_backoff{100ms, 2}}) ==
          "breakwater: retry: backoff.jitter is 2, but must be from 0 to 1");

    const std::vector<std::pair<std::string, std::string>> refusals{
        {"limit is 0s", limit(0s)},
        {"limit is hugely negative or not a number", limit(std::chrono::duration<double>(std::nan("")))},
        {"cancellation is 0", limit(1s, {.cancellation = asio::cancellation_type::none})},
        {"grace is 0s", limit(1s, {.grace = 0s})},
        {"backoff.delay is -1s", retry({.backoff = bw::constant_backoff{-1s}})},
        {"backoff.delay is empty", retry({.backoff = bw::custom_backoff{}})},
        {"backoff.initial is -1ns", retry({.backoff = bw::linear_backoff{.initial = -1ns}})},
        {"backoff.multiplier is 0.5", retry({.backoff = bw::exponential_backoff{.multiplier = 0.5}})},
        {"backoff.jitter is nan", retry({.backoff = bw::exponential_backoff{.jitter = std::nan("")}})},
        {"max_retry_after is -1s", retry({.max_retry_after = -1s})},
        {"ratio is -1", budget({.ratio = -1})},
        {"allowance is 200, but must be at most capacity, which is 100", budget({.allowance = 200})},
        {"max_concurrent is 0", seats({.max_concurrent = 0})},
        {"max_concurrent is 9223372036854775807", seats({.max_concurrent = std::size_t(-1)})},
        {"max_wait is -1s", seats({.max_wait = -1s})},
        {"trip.consecutive_failures is 0", breaker({.trip = bw::consecutive_failures{0}})},
        {"open_for is 0s", breaker({.open_for = 0s})},
        {"trial_calls is 0", breaker({.trial_calls = 0})},
        {"trial_lease is 0s", breaker({.trial_lease = 0s})},
        {"max_waiting is 0", breaker({.max_waiting = 0})},
    };
    for (const auto& refusal : refusals)
        CHECK_MESSAGE(refusal.second.find(refusal.first) != std::string::npos, refusal.second);
}

TEST_CASE_FIXTURE(world, "a stage may reject a call with a code from inside its result")
{
    struct vetting : bw::stage {
        vetting() : stage("vetting") {}
        bw::step leave(bw::call_context& call) override
        {
            return call.reject(**call.result<std::shared_ptr<error_code>>());
        }
    };
    const auto call = []() -> awaitable<std::shared_ptr<error_code>> {
        co_return std::shared_ptr<error_code>(new error_code(broken), [](error_code* code) {
            code->clear();
            delete code;
        });
    };
    CHECK(start(bw::policy<>{std::make_shared<vetting>()}(call))->code() == broken);
}

TEST_SUITE_END();

TEST_CASE_FIXTURE(world, "a good value is kept when a stage's wait on the way out is cancelled")
{
    struct lingering : bw::stage {
        lingering() : stage("lingering") {}

        bw::step leave(bw::call_context& call) override
        {
            std::ignore = call.suspend(call.now() + 1h);
            return bw::step::wait;
        }
    };
    const auto guarded = bw::pipeline_builder{ex}.add(std::make_shared<lingering>()).build();
    const auto call = start(guarded([] { return gives(7, 1ms); }));
    time.advance(1s);
    cancel(*call);
    time.run();
    CHECK(call->value == 7);
    CHECK(call->ended_at == 1s);
}

TEST_CASE_FIXTURE(world, "a success has no code, whatever went wrong before it")
{
    struct noting : bw::stage {
        noting() : stage("noting") {}
        bw::step leave(bw::call_context& call) override
        {
            codes.push_back(call.code());
            return bw::step::outward;
        }
        std::vector<error_code> codes;
    };
    const auto notes = std::make_shared<noting>();
    const auto guarded = bw::pipeline_builder{ex}.add(notes).retry(plain_retry(2, 1s)).build();
    service backend{*this, [](int number) { return number < 4 ? fails() : gives(1); }};
    finish(guarded(backend.call()));
    finish(guarded(backend.call()));
    CHECK(notes->codes == std::vector{broken, error_code()});
}
