#include "support/service.hpp"

#include <boost/outcome/boost_result.hpp>
#include <boost/outcome/std_result.hpp>
#include <boost/system/result.hpp>

#include <stdexcept>

namespace {

namespace outcome_v2 = BOOST_OUTCOME_V2_NAMESPACE;

struct no_default {
    explicit no_default(int from) : value(from) {}
    int value;
};

struct reply {
    int status = 0;
};

template <class T>
awaitable<T> returns(T value, bw::duration after = {})
{
    co_await deaf(gives(0, after));
    co_return value;
}

/// All five policies around a call that fails once and then gives `make()`.
template <class Make>
auto through_everything(world& in, Make make)
{
    using result = decltype(make());
    const auto guarded =
        bw::pipeline_builder{in.ex}.fallback(make).retry().circuit_breaker().bulkhead().timeout(1s).build();
    int attempts = 0;
    auto call = in.finish(guarded([&]() -> awaitable<result> {
        if (++attempts == 1)
            co_await fails();
        co_await sleep(1ms);
        co_return make();
    }));
    CHECK(attempts == 2);
    return call;
}

/// A breaker that is open, and what it gives for a call of type `T`.
template <class T>
started<T> refusal_for(world& in)
{
    const bw::circuit_breaker breaker{in.ex, small_breaker()};
    trip(in, breaker);
    return in.start(breaker(awaitable<T>()));
}

template <class T, class Make, class Read>
void check_carrier(Make failed, Read code_of)
{
    world in;
    const bw::circuit_breaker breaker{in.ex, small_breaker()};
    CHECK(code_of(*in.start(breaker(returns<T>(failed())))->value) == code_of(T(failed())));
    CHECK(code_of(*in.start(breaker(returns<T>(failed())))->value) == code_of(T(failed())));
    CHECK(code_of(*in.start(breaker(returns<T>(failed())))->value) == bw::errc::circuit_open);
    CHECK(code_of(*in.finish(bw::timeout{in.ex, 1s}(returns<T>(failed(), 2s)))->value) ==
          bw::errc::timed_out);
}

} // namespace

TEST_SUITE_BEGIN("results");

TEST_CASE_FIXTURE(world, "a result may be void, move-only or without a default constructor")
{
    CHECK(through_everything(*this, [] {})->value.has_value());
    CHECK(**through_everything(*this, [] { return std::make_unique<int>(7); })->value == 7);
    CHECK(through_everything(*this, [] { return no_default(7); })->value->value == 7);
}

TEST_CASE_FIXTURE(world, "the call's own exception is rethrown as it was")
{
    const auto throws = []() -> awaitable<int> {
        co_await sleep(1ms);
        throw std::out_of_range("7");
    };
    const auto before_any_coroutine = []() -> awaitable<int> { throw std::out_of_range("7"); };
    const bw::timeout limit{ex, 1s};
    CHECK_THROWS_WITH_AS(std::rethrow_exception(finish(limit(throws))->exception), "7", std::out_of_range);
    CHECK_THROWS_WITH_AS(std::rethrow_exception(finish(limit(before_any_coroutine))->exception), "7",
                         std::out_of_range);
}

TEST_CASE_FIXTURE(world, "as_outcome gives every ending as a value with a code")
{
    const bw::timeout limit{ex, 1s};
    const auto ending_of = [&](awaitable<int> call) {
        return *finish(limit(std::move(call), bw::as_outcome))->value;
    };
    const auto throws = [](auto exception) -> awaitable<int> {
        co_await gives(0);
        throw exception;
    };
    CHECK(ending_of(gives(7)).value() == 7);
    CHECK(ending_of(fails()).error() == broken);
    CHECK(ending_of(fails()).has_exception());
    CHECK(ending_of(hangs()).error() == bw::errc::timed_out);
    CHECK_THROWS_AS(ending_of(hangs()).value(), system_error);
    CHECK(ending_of(throws(std::out_of_range("x"))).error() == bw::errc::exception);
    CHECK_THROWS_AS(ending_of(throws(std::out_of_range("x"))).value(), std::out_of_range);
    CHECK(ending_of(throws(42)).error() == bw::errc::exception);
    CHECK(ending_of(fails({}, error_code())).error() == bw::errc::exception);
    CHECK(finish(limit(sleep(1ms), bw::as_outcome))->value->has_value());
    CHECK(finish(limit(returns(broken), bw::as_outcome))->value->error() == broken);
    CHECK(finish(limit(returns(error_code()), bw::as_outcome))->value->has_value());
    CHECK(finish(limit(limit(gives(7), bw::as_outcome), bw::as_outcome))->value->value() == 7);

    const auto cancelled = start(limit(hangs(), bw::as_outcome));
    cancel(*cancelled);
    CHECK(cancelled->value->error() == aborted);
}

TEST_CASE("errors in a result count as failures, and ours come back in it")
{
    const auto error_of = [](const auto& result) { return error_code(result.error()); };
    const auto failed = [] { return broken; };
    check_carrier<error_code>(failed, std::identity());
    check_carrier<boost::system::result<int>>(failed, error_of);
    check_carrier<outcome_v2::boost_result<int>>(failed, error_of);
    check_carrier<outcome_v2::std_result<int>>([] { return std::error_code(broken); }, error_of);
    check_carrier<bw::outcome<void>>(failed, error_of);
    check_carrier<std::tuple<error_code, int>>([] { return std::tuple(broken, 1); },
                                               [](const auto& result) { return std::get<0>(result); });
}

TEST_CASE_FIXTURE(world, "a result with no error is a success")
{
    const bw::circuit_breaker breaker{ex, {.trip = bw::consecutive_failures{1}}};
    start(breaker(returns(error_code())));
    start(breaker(returns(boost::system::result<int>(1))));
    start(breaker(returns(outcome_v2::boost_result<int>(1))));
    start(breaker(returns(std::tuple(error_code(), 1))));
    CHECK(breaker.state() == circuit_state::closed);
}

TEST_CASE_FIXTURE(world, "ours are thrown if the result cannot be built from a code")
{
    using partial = std::tuple<error_code, no_default>;
    using foreign = boost::system::result<int, reply>;
    CHECK(refusal_for<partial>(*this)->code() == bw::errc::circuit_open);
    CHECK(refusal_for<foreign>(*this)->code() == bw::errc::circuit_open);
    CHECK(finish(bw::timeout{ex, 1s}(returns(foreign(reply{503}), 2s)))->code() == bw::errc::timed_out);
}

TEST_CASE_FIXTURE(world, "a tuple keeps its other members when its error is replaced")
{
    using partial = std::tuple<error_code, no_default>;
    const bw::timeout limit{ex, 1s};
    const auto late = finish(limit(returns(partial(broken, 7), 2s)));
    const auto cancelled = start(limit(returns(partial(broken, 8), 500ms)));
    cancel(*cancelled);
    time.run();
    CHECK(std::get<0>(*late->value) == bw::errc::timed_out);
    CHECK(std::get<1>(*late->value).value == 7);
    CHECK(std::get<0>(*cancelled->value) == aborted);
    CHECK(std::get<1>(*cancelled->value).value == 8);
}

TEST_CASE_FIXTURE(world, "a value can be a failure, and is delivered if it is the last word")
{
    int calls = 0;
    const auto unavailable = [&] { return returns(reply{500 + ++calls}); };
    auto builder =
        bw::pipeline_builder{ex}.fail_if<reply>([](const reply& got) { return got.status >= 500; });

    SUBCASE("after retries")
    {
        CHECK(finish(builder.retry(plain_retry(3, 1s)).build()(unavailable))->value->status == 503);
    }
    SUBCASE("but not after the deadline")
    {
        CHECK(finish(builder.timeout(1s).build()([] { return returns(reply{503}, 2s); }))->code() ==
              bw::errc::timed_out);
    }
    SUBCASE("but not once a rejection has followed")
    {
        const auto call =
            finish(builder.retry(plain_retry(3, 1s)).circuit_breaker(small_breaker()).build()(unavailable));
        CHECK(call->code() == bw::errc::circuit_open);
        CHECK(call->details().cause.code == bw::errc::bad_result);
    }
    SUBCASE("and a fallback can read it")
    {
        const auto spare = [](const bw::failure& failure) {
            return reply{failure.value.get_if<reply>()->status - 301};
        };
        CHECK(finish(builder.fallback(spare).build()(unavailable))->value->status == 200);
    }
}

TEST_CASE_FIXTURE(world, "a fallback sees the detail behind a bare code from a nested policy")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    trip(*this, breaker);
    const bw::fallback spare{[](const bw::failure& failure) {
        CHECK(failure.retry_after == 10s);
        return error_code();
    }};
    CHECK(start(spare(breaker(returns(broken))))->value == error_code());
}

TEST_SUITE_END();
