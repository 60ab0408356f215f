#pragma once

#include "world.hpp"

/// Gives `value` after a while.
awaitable<int> gives(int value, bw::duration after = {});

/// Throws `code` after a while.
awaitable<int> fails(bw::duration after = {}, error_code code = broken);

/// Ends only when cancelled.
awaitable<int> hangs();

/// Awaits `call` with cancellation turned off.
awaitable<int> deaf(awaitable<int> call);

/// A mock that counts its calls. Pass it as `std::ref(service)`, or through `call()`.
struct service {
    /// Takes the number of the call, from 1.
    using script = std::function<awaitable<int>(int)>;

    service(world& in, script behave) : time(in.time), behaviour(std::move(behave)) {}

    awaitable<int> operator()(bw::attempt attempt);
    auto call() { return std::ref(*this); }
    int calls() const { return static_cast<int>(starts.size()); }

    const bw::testing::virtual_time& time;
    script behaviour;
    std::vector<bw::duration> starts;
    std::vector<bw::attempt> attempts;
    int running = 0;
    int most_running = 0;
    int cancelled = 0;
};

/// Scripts that do the same for every call.
service::script healthy(bw::duration after = {});
service::script failing(bw::duration after = {}, error_code code = broken);
service::script hanging();

using times = std::vector<bw::duration>;

/// Opens after two failures, for 10 s, and has one trial slot.
bw::circuit_breaker_options small_breaker();

/// Opens a `small_breaker`.
void trip(world& in, const bw::circuit_breaker& breaker);

/// Retries with no jitter and no budget.
bw::retry_options plain_retry(bw::count attempts, bw::time_span delay);

/// The message with which `make` refuses its options.
std::string refusal_of(const std::function<void()>& make);
