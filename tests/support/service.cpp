#include "service.hpp"

#include <algorithm>
#include <stdexcept>

awaitable<int> gives(int value, bw::duration after)
{
    if (after != bw::duration::zero())
        co_await sleep(after);
    co_return value;
}

awaitable<int> fails(bw::duration after, error_code code)
{
    co_await gives(0, after);
    throw system_error(code);
}

awaitable<int> hangs()
{
    return gives(0, bw::forever);
}

awaitable<int> deaf(awaitable<int> call)
{
    co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
    const int value = co_await std::move(call);
    co_return value;
}

awaitable<int> service::operator()(bw::attempt attempt)
{
    starts.push_back(time.elapsed());
    attempts.push_back(attempt);
    most_running = std::max(most_running, ++running);
    try {
        const int value = co_await behaviour(calls());
        --running;
        co_return value;
    } catch (const system_error& thrown) {
        --running;
        cancelled += thrown.code() == aborted ? 1 : 0;
        throw;
    }
}

service::script healthy(bw::duration after)
{
    return [after](int number) { return gives(number, after); };
}

service::script failing(bw::duration after, error_code code)
{
    return [after, code](int /*number*/) { return fails(after, code); };
}

service::script hanging()
{
    return [](int /*number*/) { return hangs(); };
}

bw::circuit_breaker_options small_breaker()
{
    return {.trip = bw::consecutive_failures{2}, .open_for = 10s, .trial_calls = 1};
}

void trip(world& in, const bw::circuit_breaker& breaker)
{
    CHECK(in.start(breaker(fails()))->code() == broken);
    CHECK(in.start(breaker(fails()))->code() == broken);
    REQUIRE(breaker.state() == circuit_state::open);
}

bw::retry_options plain_retry(bw::count attempts, bw::time_span delay)
{
    return {.max_attempts = attempts,
            .backoff = bw::constant_backoff{delay},
            .budget = bw::retry_budget::unlimited()};
}

std::string refusal_of(const std::function<void()>& make)
{
    try {
        make();
        return "accepted";
    } catch (const std::invalid_argument& refusal) {
        return refusal.what();
    }
}
