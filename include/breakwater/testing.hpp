#pragma once

#include <breakwater/options.hpp>
#include <breakwater/time.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

namespace breakwater::testing {

/// Puts an `io_context` on a clock that moves only when told, for the rest of its life, and runs it.
///
/// Policies and `sleep` obey it; Asio's own timers do not. Make it before the first guarded call, and use it
/// from one thread. It also seeds the context's randomness, so that a test gives the same result each time.
class virtual_time {
public:
    explicit virtual_time(asio::io_context& context, std::uint64_t seed = 0);

    /// Puts another context on the same clock.
    void attach(asio::io_context& context);

    /// Stops running a context, as if its thread were stuck. Its clock goes on.
    void pause(asio::io_context& context);

    /// Forgets a context, so that it can be destroyed.
    void detach(asio::io_context& context);

    /// The clock starts at zero.
    time_point now() const noexcept { return time_point(elapsed_); }
    duration elapsed() const noexcept { return elapsed_; }

    /// Runs everything that is ready, without moving the clock. It waits for `blocking` functions, until none
    /// has made progress for a real second.
    void poll();

    /// Moves the clock, stopping at each timer on the way to run what it makes ready.
    void advance(time_span by);

    /// Moves the clock in one step and queues what falls due, but runs nothing: the way to arrange a tie.
    void jump(time_span by);

    /// Advances to the next timer. False if there is none.
    bool advance_to_next_timer();

    /// Advances until no timer is left.
    void run();

    /// Runs `scenario`, advancing until it ends, and returns what it gives or rethrows what it throws.
    /// Throws `std::logic_error` if it waits for something that no timer brings.
    template <class T>
    T run(asio::awaitable<T> scenario)
    {
        if constexpr (std::is_void_v<T>) {
            run_to_end(std::move(scenario));
        } else {
            const auto result = std::make_shared<std::optional<T>>();
            run_to_end(keep(std::move(scenario), result));
            return std::move(**result);
        }
    }

private:
    template <class T>
    static asio::awaitable<void> keep(asio::awaitable<T> scenario, std::shared_ptr<std::optional<T>> result)
    {
        result->emplace(co_await std::move(scenario));
    }

    void run_to_end(asio::awaitable<void> scenario);
    time_point next_timer() const;

    std::vector<asio::io_context*> contexts_;
    std::vector<asio::io_context*> running_;
    duration elapsed_{};
    std::uint64_t seed_;
};

/// Waits on the clock of the coroutine's context, virtual or real.
/// Any type of cancellation ends it with `operation_aborted`, thrown.
asio::awaitable<void> sleep(time_span length);

/// Makes the jitter and other chances of calls on `context` repeatable.
void seed(asio::execution_context& context, std::uint64_t value);

} // namespace breakwater::testing
