#pragma once

// The only use of Asio's internals. Each is an optimisation with a public, slower twin, which is used on
// Boost versions newer than those we test and when BREAKWATER_PUBLIC_ASIO_ONLY is defined.

#include <breakwater/detail/frame_memory.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/cancellation_state.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/version.hpp>

#if BOOST_VERSION >= 108700
#include <boost/asio/config.hpp>
#endif

#include <concepts>
#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

#if BOOST_VERSION < 108100
#error "Breakwater needs Boost 1.81 or later"
#endif

namespace breakwater::detail {

namespace asio = boost::asio;

/// As a coroutine's first parameter, makes it a driver.
struct as_driver {};

class walk;

/// A walk's own coroutines are drivers too.
template <class First>
concept driver_marker = std::same_as<First, as_driver> || std::same_as<First, walk&>;

/// The part of a coroutine's thread of execution that a cancellation scope replaces.
struct cancellation_setup {
    asio::cancellation_slot parent;
    asio::cancellation_state state;
    bool throws = true;
};

inline bool has_concurrency_hint_one(asio::execution_context& context)
{
#if BOOST_VERSION >= 108700
    return asio::config(context).get("scheduler", "concurrency_hint", 0) == 1;
#else
    return asio::use_service<asio::detail::io_context_impl>(context).concurrency_hint() == 1;
#endif
}

} // namespace breakwater::detail

#if BOOST_VERSION < 109200 && !defined(BREAKWATER_PUBLIC_ASIO_ONLY)

namespace breakwater::detail {
struct entry_frame_key;
}

// A coroutine's entry frame befriends every specialisation of this template.
template <>
class boost::asio::detail::awaitable_thread<breakwater::detail::entry_frame_key> {
public:
    static auto& executor(auto& entry) noexcept { return entry.u_.executor_; }
    static auto& parent(auto& entry) noexcept { return entry.parent_cancellation_slot_; }
    static auto& state(auto& entry) noexcept { return entry.cancellation_state_; }
    static auto& throws(auto& entry) noexcept { return entry.throw_if_cancelled_; }
};

namespace breakwater::detail {

inline constexpr bool uses_asio_internals = true;

struct early_exit {
    std::exception_ptr* exception;
};

/// The thread of execution that runs the current coroutine, once `co_await view.attach()` has found it.
template <class Executor>
class thread_view {
    using thread = asio::detail::awaitable_thread<Executor>;
    using frame = asio::detail::awaitable_frame_base<Executor>;
    using fields = asio::detail::awaitable_thread<entry_frame_key>;

    struct protected_members : frame {
        static constexpr auto attached_thread = &protected_members::attached_thread_;
    };

public:
    // Asio runs an awaited function on the suspended frame, then resumes whichever frame is on top.
    struct attacher {
        thread* operator()(frame* current) const noexcept
        {
            view->entry_ = (current->*protected_members::attached_thread)->entry_point();
            return nullptr;
        }

        thread_view* view;
    };

    attacher attach() noexcept { return {this}; }

    /// Awaiting this in a driver ends it with `exception`, without the cost of throwing it there.
    static early_exit exit_with(std::exception_ptr& exception) noexcept { return {&exception}; }

    const Executor& executor() const noexcept { return fields::executor(*entry_); }
    asio::cancellation_state state() const noexcept { return fields::state(*entry_); }
    bool throws() const noexcept { return fields::throws(*entry_); }

    /// Tells this thread of execution from every other that can be cancelled.
    asio::cancellation_slot identity() const noexcept { return fields::parent(*entry_); }

    cancellation_setup setup() const noexcept { return {identity(), state(), throws()}; }

    void set_up(const cancellation_setup& next) const noexcept
    {
        fields::parent(*entry_) = next.parent;
        fields::state(*entry_) = next.state;
        fields::throws(*entry_) = next.throws;
    }

private:
    asio::detail::awaitable_frame<asio::detail::awaitable_thread_entry_point, Executor>* entry_ = nullptr;
};

/// A driver's promise: Asio's, with memory of its own and less to do at each `co_await`.
template <class T, class Executor>
struct driver_promise : asio::detail::awaitable_frame<T, Executor> {
    using base = asio::detail::awaitable_frame<T, Executor>;

    // Makes no check for cancellation, since a driver has always just made its own.
    template <class U>
    struct inner_call {
        static bool await_ready() noexcept { return false; }
        void await_suspend(std::coroutine_handle<driver_promise> driver)
        {
            awaited.await_suspend(std::coroutine_handle<base>::from_promise(driver.promise()));
        }
        U await_resume() { return awaited.await_resume(); }

        asio::awaitable<U, Executor>& awaited;
    };

    struct leave_now : std::suspend_always {
        static void await_suspend(std::coroutine_handle<driver_promise> driver) noexcept
        {
            driver.promise().pop_frame();
        }
    };

    [[gnu::always_inline]] static void* operator new(std::size_t size)
    {
        return frame_memory::allocate(size);
    }
    [[gnu::always_inline]] static void operator delete(void* frame, std::size_t size) noexcept
    {
        frame_memory::deallocate(frame, size);
    }

    using base::await_transform;

    template <class U>
    inner_call<U> await_transform(asio::awaitable<U, Executor>&& awaited) noexcept
    {
        return {awaited};
    }

    std::suspend_never await_transform(typename thread_view<Executor>::attacher attach) noexcept
    {
        attach(this);
        return {};
    }

    leave_now await_transform(early_exit exit) noexcept
    {
        this->pending_exception_ = std::move(*exit.exception);
        return {};
    }
};

/// Lets a pending operation not hold `run()` open.
class work_count {
public:
    explicit work_count(asio::execution_context& context)
        : scheduler_(asio::use_service<asio::detail::io_context_impl>(context))
    {
    }

    void leave_out_one() noexcept { scheduler_.work_finished(); }
    void put_back_one() noexcept { scheduler_.work_started(); }

private:
    asio::detail::io_context_impl& scheduler_;
};

} // namespace breakwater::detail

template <class T, class Executor, breakwater::detail::driver_marker First, class... Rest>
struct std::coroutine_traits<boost::asio::awaitable<T, Executor>, First, Rest...> {
    using promise_type = breakwater::detail::driver_promise<T, Executor>;
};

#else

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
    asio::cancellation_slot identity() const noexcept { return state_.slot(); }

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

} // namespace breakwater::detail

#endif
