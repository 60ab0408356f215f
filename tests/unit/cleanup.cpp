// Guarded calls that are made after a cancellation, such as a rollback.

#include "support/service.hpp"

namespace {

struct cleanup_world : world {
    enum class reset { none, before, after, both };

    /// Hangs until it is cancelled, and then rolls back.
    awaitable<int> transaction(reset when, bw::duration rollback_takes = 100ms)
    {
        if (when == reset::before || when == reset::both)
            co_await asio::this_coro::reset_cancellation_state(asio::enable_total_cancellation());
        try {
            co_await hangs();
        } catch (const system_error&) { // NOLINT(bugprone-empty-catch): a handler cannot await
        }
        if (when == reset::after || when == reset::both)
            co_await asio::this_coro::reset_cancellation_state();
        co_await asio::this_coro::throw_if_cancelled(false);
        rollback.behaviour = healthy(rollback_takes);
        co_return co_await breaker(rollback.call());
    }

    bw::circuit_breaker breaker{ex};
    bw::timeout limit{ex, 1s};
    service rollback{*this, healthy()};
};

} // namespace

TEST_SUITE_BEGIN("cleanup");

TEST_CASE_FIXTURE(cleanup_world, "a reset after a timeout lets a guarded rollback run")
{
    CHECK(finish(limit(transaction(reset::after)))->value == 1);
    CHECK(finish(limit(breaker(transaction(reset::both))))->value == 2);
}

TEST_CASE_FIXTURE(cleanup_world, "so does a reset after the caller's cancellation")
{
    const auto call = start(breaker(transaction(reset::after)));
    cancel(*call);
    time.run();
    CHECK(call->value == 1);
}

TEST_CASE_FIXTURE(cleanup_world, "without such a reset, nothing new starts")
{
    CHECK(finish(limit(transaction(reset::none)))->code() == bw::errc::timed_out);
    CHECK(finish(limit(transaction(reset::before)))->code() == bw::errc::timed_out);
    const auto deaf_from_the_start = [&]() -> awaitable<int> {
        co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
        co_await sleep(2s);
        co_return co_await breaker(rollback.call());
    };
    CHECK(finish(limit(deaf_from_the_start))->code() == bw::errc::timed_out);
    CHECK(rollback.calls() == 0);
}

TEST_CASE_FIXTURE(cleanup_world, "a deadline that has not passed still holds for the rollback")
{
    const auto call = finish(bw::timeout{ex, 3s}(limit(transaction(reset::after, 1h))));
    CHECK(rollback.attempts.at(0).deadline == bw::time_point(3s));
    CHECK(call->code() == bw::errc::timed_out);
    CHECK(call->ended_at == 3s);
}

TEST_SUITE_END();
