#include "support/service.hpp"

#include <breakwater/async_call.hpp>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>

TEST_SUITE_BEGIN("async_call");

namespace {

/// A world with one call to `async_call` in it, and handlers that note how that call ended.
struct plain_caller : world {
    auto on_value()
    {
        return asio::bind_cancellation_slot(seen.signal.slot(), [this](std::exception_ptr thrown, int value) {
            ++seen.endings;
            seen.exception = std::move(thrown);
            seen.value = value;
        });
    }

    auto on_outcome()
    {
        return asio::bind_cancellation_slot(seen.signal.slot(), [this](bw::outcome<int> given) {
            ++seen.endings;
            outcome.emplace(std::move(given));
        });
    }

    template <class T>
    T wait_for(std::future<T> future)
    {
        time.run();
        REQUIRE(future.wait_for(0s) == std::future_status::ready);
        return future.get();
    }

    bw::timeout limit{ex, 5s};
    service backend{*this, healthy(1s)};
    typed_record<int> seen;
    std::optional<bw::outcome<int>> outcome;
};

struct only_token {
    explicit only_token(int value) : held(std::make_unique<int>(value)) {}
    std::unique_ptr<int> held;
};

awaitable<only_token> issue_token(bw::duration after)
{
    co_await sleep(after);
    co_return only_token(7);
}

} // namespace

TEST_CASE_FIXTURE(plain_caller, "a handler gets the value, and never inside async_call")
{
    asio::post(ex, [this] {
        bw::async_call(ex, limit, []() -> awaitable<int> { co_return 7; }, on_value());
        CHECK(!seen.done());
    });
    time.poll();
    CHECK(seen.code() == error_code());
    CHECK(seen.value == 7);
}

TEST_CASE_FIXTURE(plain_caller, "a handler gets the policy's error with its detail, or as an outcome")
{
    bw::async_call(ex, limit, hangs, on_value());
    time.run();
    CHECK(seen.code() == bw::errc::timed_out);
    CHECK(seen.details().policy == "timeout");

    bw::async_call(ex, limit, hangs, bw::as_outcome, on_outcome());
    time.run();
    CHECK(outcome.value().error() == bw::errc::timed_out);
}

TEST_CASE_FIXTURE(plain_caller, "a future gives a value, an exception, nothing, or an outcome")
{
    CHECK(wait_for(bw::async_call(context, limit, gives(7), asio::use_future)) == 7);
    CHECK_THROWS_AS(wait_for(bw::async_call(ex, limit, fails(), asio::use_future)), system_error);
    CHECK_NOTHROW(wait_for(bw::async_call(ex, limit, sleep(1s), asio::use_future)));
    CHECK_THROWS_AS(wait_for(bw::async_call(ex, limit, sleep(9s), asio::use_future)), bw::error);
    CHECK(wait_for(bw::async_call(ex, limit, fails(), bw::as_outcome, asio::use_future)).error() == broken);
    CHECK(wait_for(bw::async_call(ex, limit, sleep(1s), bw::as_outcome, asio::use_future)).has_value());
}

TEST_CASE_FIXTURE(plain_caller, "a result may be move-only, with no default constructor")
{
    CHECK(*wait_for(bw::async_call(ex, limit, issue_token(1s), asio::use_future)).value().held == 7);
    CHECK_THROWS_AS(wait_for(bw::async_call(ex, limit, issue_token(9s), asio::use_future)), bw::error);
    CHECK(*wait_for(bw::async_call(ex, limit, issue_token(1s), bw::as_outcome, asio::use_future))
               .value()
               .held == 7);
}

TEST_CASE_FIXTURE(plain_caller, "the call and the policy may be temporaries")
{
    auto future = bw::async_call(
        ex, bw::retry{ex},
        [text = std::string(100, 'x')] { return gives(static_cast<int>(text.size()), 1s); },
        asio::use_future);
    CHECK(wait_for(std::move(future)) == 100);
}

TEST_CASE_FIXTURE(plain_caller, "a deferred call starts when it is launched, with its own copy of the key")
{
    const bw::cache<int> cache{ex, {.fresh_for = 1min}};
    std::string key(100, 'a');
    auto later = bw::async_call(ex, cache, backend.call(), {.key = key}, asio::deferred);
    key.assign(100, 'b');
    time.run();
    CHECK(backend.calls() == 0);

    const int first = wait_for(std::move(later)(asio::use_future));
    key.assign(100, 'a');
    CHECK(wait_for(bw::async_call(ex, cache, backend.call(), {.key = key}, bw::as_outcome, asio::use_future))
              .value() == first);
    CHECK(backend.calls() == 1);
}

TEST_CASE_FIXTURE(plain_caller, "a bad option is refused at once")
{
    CHECK_THROWS_AS(bw::async_call(ex, limit, hangs, {.cost = -1}, on_value()), std::invalid_argument);
}

TEST_CASE_FIXTURE(plain_caller, "a coroutine can await it")
{
    const auto call = finish(bw::async_call(ex, limit, gives(7, 1s), bw::as_outcome, asio::use_awaitable));
    CHECK(call->value.value().value() == 7);
}

TEST_CASE_FIXTURE(plain_caller, "the call's awaitable may name its executor type")
{
    using typed = awaitable<int, asio::io_context::executor_type>;
    const bw::circuit_breaker breaker{ex};
    CHECK(wait_for(bw::async_call(context, breaker, []() -> typed { co_return 7; }, asio::use_future)) == 7);
}

TEST_CASE_FIXTURE(plain_caller, "the handler runs on its own executor, which is kept busy until then")
{
    asio::io_context other;
    bw::async_call(ex, limit, backend.call(), asio::bind_executor(other, on_value()));
    other.poll();
    CHECK(!other.stopped());
    time.run();
    CHECK(!seen.done());
    other.poll();
    CHECK(seen.code() == error_code());
    CHECK(other.stopped());
}

TEST_CASE_FIXTURE(plain_caller, "terminal cancellation reaches the running call, and the weaker types do not")
{
    bw::async_call(ex, limit, backend.call(), on_value());
    time.poll();
    seen.cancel(asio::cancellation_type::partial | asio::cancellation_type::total);
    time.poll();
    CHECK(!seen.done());
    cancel(seen);
    CHECK(seen.code() == aborted);
    CHECK(backend.cancelled == 1);
}

TEST_CASE_FIXTURE(plain_caller, "a call may be cancelled before its context runs")
{
    SUBCASE("throwing")
    {
        bw::async_call(ex, limit, backend.call(), on_value());
        seen.cancel();
        CHECK_NOTHROW(time.poll());
        CHECK(seen.details().kind == bw::ending::cancellation);
    }
    SUBCASE("as an outcome")
    {
        bw::async_call(ex, limit, backend.call(), bw::as_outcome, on_outcome());
        seen.cancel();
        CHECK_NOTHROW(time.poll());
        CHECK(outcome.value().error() == aborted);
    }
    CHECK(seen.endings == 1);
}

TEST_CASE_FIXTURE(plain_caller, "a cancellation that overtakes the start does not throw out of run()")
{
    // The start is queued on the strand, and the cancellation runs inside the strand ahead of it.
    const auto strand = asio::make_strand(ex);
    asio::post(strand, [this] { seen.cancel(); });
    bw::async_call(strand, limit, backend.call(), on_value());
    CHECK_NOTHROW(time.poll());
    CHECK(seen.details().kind == bw::ending::cancellation);
    CHECK(backend.calls() == 0);
}

TEST_CASE_FIXTURE(plain_caller, "a call that is cancelled as it ends without suspending keeps its value")
{
    const auto cancels_itself = [this]() -> awaitable<int> {
        seen.cancel();
        co_return 7;
    };
    bw::async_call(ex, limit, cancels_itself, on_value());
    CHECK_NOTHROW(time.poll());
    CHECK(seen.value == 7);
}

TEST_CASE_FIXTURE(plain_caller, "a cancellation that comes too late does nothing")
{
    bw::async_call(ex, limit, backend.call(), on_value());
    time.run();
    cancel(seen);
    CHECK(seen.code() == error_code());
}

TEST_CASE("destroying the context frees a suspended call and its handler")
{
    asio::cancellation_signal signal;
    const auto captured = std::make_shared<int>();
    {
        world in;
        bw::async_call(in.ex, bw::timeout{in.ex, 5s}, hangs,
                       asio::bind_cancellation_slot(
                           signal.slot(), [captured](const std::exception_ptr&, int) { ++*captured; }));
        in.time.poll();
        CHECK(captured.use_count() == 2);
    }
    signal.emit(asio::cancellation_type::terminal);
    CHECK(captured.use_count() == 1);
    CHECK(*captured == 0);
}

TEST_SUITE_END();
