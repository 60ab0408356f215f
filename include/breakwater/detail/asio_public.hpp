#pragma once

// The names of `asio_internals.hpp`, on Asio's public API. Beyond what Asio documents, it relies on this:
// - A coroutine that resets its cancellation state gets the new one in the old one's memory, if it fits.
// - A `cancellation_slot` is one pointer, which identifies it.
// - `co_spawn` passes a cancellation straight on if the completion handler names no executor.

#include <breakwater/detail/async_event.hpp>
#include <breakwater/detail/cancellation_setup.hpp>
#include <breakwater/detail/scope_membership.hpp>

#include <boost/asio/co_spawn.hpp>

#include <array>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

namespace breakwater::detail {

inline constexpr bool uses_asio_internals = false;

template <class Executor>
class thread_view {
public:
    asio::awaitable<void, Executor> attach()
    {
        executor_.emplace(co_await asio::this_coro::executor);
        state_ = co_await asio::this_coro::cancellation_state;
        throws_ = co_await asio::this_coro::throw_if_cancelled();
        co_await asio::this_coro::throw_if_cancelled(false);
    }

    auto detach() const noexcept { return asio::this_coro::throw_if_cancelled(throws_); }

    // Awaits nothing, so the driver goes on to throw.
    static auto exit_with(std::exception_ptr& /*exception*/) noexcept
    {
        return asio::this_coro::cancellation_state;
    }

    const Executor& executor() const noexcept { return *executor_; }
    asio::cancellation_state state() const noexcept { return state_; }
    bool throws() const noexcept { return throws_; }
    execution* enclosing() const noexcept { return scope_membership::find(state_.slot()); }

private:
    std::optional<Executor> executor_;
    asio::cancellation_state state_;
    bool throws_ = true;
};

/// The way into a cancellation scope: the work is spawned, with the scope's slot.
template <class T, class Executor>
class scoped_work {
public:
    scoped_work(const thread_view<Executor>& thread, execution& call, cancellation_setup* scope,
                asio::awaitable<T, Executor> work) noexcept
        : executor_(thread.executor()), call_(call), scope_(*scope), work_(std::move(work))
    {
    }

    asio::awaitable<void, Executor> end()
    {
        asio::co_spawn(executor_, body(), completion{end_notifier(ended_), scope_.parent});
        return ended_.wait<Executor>();
    }

    T get()
    {
        if (thrown_)
            std::rethrow_exception(thrown_);
        if constexpr (!std::is_void_v<T>)
            return std::move(*value_);
    }

private:
    struct pass_everything {
        asio::cancellation_type operator()(asio::cancellation_type type) const noexcept { return type; }

        std::array<char, 128> room_for_a_users_filter{};
    };

    struct completion : end_notifier {
        using cancellation_slot_type = asio::cancellation_slot;
        cancellation_slot_type get_cancellation_slot() const noexcept { return slot; }

        asio::cancellation_slot slot;
    };

    asio::awaitable<void, Executor> body()
    {
        co_await asio::this_coro::reset_cancellation_state(pass_everything());
        state_ = co_await asio::this_coro::cancellation_state;
        scope_.current = &state_;
        const scope_membership membership(state_.slot(), call_);
        co_await asio::this_coro::throw_if_cancelled(scope_.throws);
        try {
            if constexpr (std::is_void_v<T>)
                co_await std::move(work_);
            else
                value_.emplace(co_await std::move(work_));
        } catch (...) {
            thrown_ = std::current_exception();
        }
        scope_.current = nullptr;
        // Otherwise older versions of `co_spawn` throw out of `run()` when cancelled on their way to
        // complete.
        co_await asio::this_coro::throw_if_cancelled(false);
    }

    const Executor& executor_;
    execution& call_;
    cancellation_setup& scope_;
    asio::awaitable<T, Executor> work_;
    asio::cancellation_state state_;
    end_event ended_;
    std::optional<std::conditional_t<std::is_void_v<T>, bool, T>> value_;
    std::exception_ptr thrown_;
};

// The deadline queue cancels its timer instead, whenever it empties.
class work_count {
public:
    explicit work_count(asio::execution_context& /*context*/) {}

    void leave_out_one() noexcept {}
    void put_back_one() noexcept {}
};

// There is no way to tell, so no strand is used twice.
template <class Strand>
bool is_unshared(const Strand& /*strand*/) noexcept
{
    return false;
}

template <class Executor>
void start_thread(const Executor& executor, asio::awaitable<void, Executor> body, end_notifier notify)
{
    asio::co_spawn(executor, std::move(body), std::move(notify));
}

} // namespace breakwater::detail
