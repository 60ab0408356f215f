#pragma once

// The twin of `asio_internals.hpp`, on Asio's public API.

#include <breakwater/detail/cancellation_setup.hpp>
#include <breakwater/detail/scope_membership.hpp>

#include <boost/asio/co_spawn.hpp>

#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

namespace breakwater::detail {

inline constexpr bool uses_asio_internals = false;

template <class T, class Executor>
class awaited {
public:
    explicit awaited(asio::awaitable<T, Executor> work) noexcept : work_(std::move(work)) {}

    asio::awaitable<void, Executor> end()
    {
        try {
            if constexpr (std::is_void_v<T>)
                co_await std::move(work_);
            else
                value_.emplace(co_await std::move(work_));
        } catch (...) {
            thrown_ = std::current_exception();
        }
        // It is the last work of a spawned thread, whose result must not be lost to a later `co_await`.
        co_await asio::this_coro::throw_if_cancelled(false);
    }

    T get()
    {
        if (thrown_)
            std::rethrow_exception(thrown_);
        if constexpr (!std::is_void_v<T>)
            return std::move(*value_);
    }

private:
    asio::awaitable<T, Executor> work_;
    std::optional<std::conditional_t<std::is_void_v<T>, bool, T>> value_;
    std::exception_ptr thrown_;
};

template <class Executor>
class thread_view {
public:
    asio::awaitable<void, Executor> attach()
    {
        executor_.emplace(co_await asio::this_coro::executor);
        state_ = co_await asio::this_coro::cancellation_state;
        throws_ = co_await asio::this_coro::throw_if_cancelled();
    }

    // Awaits nothing, so the coroutine goes on to throw.
    static auto exit_with(std::exception_ptr& /*exception*/) noexcept
    {
        return asio::this_coro::cancellation_state;
    }

    const Executor& executor() const noexcept { return *executor_; }
    asio::cancellation_state state() const noexcept { return state_; }
    bool throws() const noexcept { return throws_; }

    // Resetting the state builds the new one in the old one's memory, so its slot stays the same.
    walk* enclosing() const noexcept { return scope_membership::find(state_.slot()); }
    [[nodiscard]] scope_membership join(walk* call) const { return {state_.slot(), call}; }

    // Never called: every scope is spawned.
    static cancellation_setup setup() noexcept { std::terminate(); }
    static void set_up(const cancellation_setup& /*next*/) noexcept { std::terminate(); }

private:
    std::optional<Executor> executor_;
    asio::cancellation_state state_;
    bool throws_ = true;
};

// The deadline queue cancels its timer instead, whenever it empties.
class work_count {
public:
    explicit work_count(asio::execution_context& /*context*/) {}

    void leave_out_one() noexcept {}
    void put_back_one() noexcept {}
};

template <class Executor, class Done>
void start_thread(const Executor& executor, asio::awaitable<void, Executor> body, Done done)
{
    asio::co_spawn(executor, std::move(body), std::move(done));
}

} // namespace breakwater::detail
