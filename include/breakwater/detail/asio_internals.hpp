#pragma once

// The only use of Asio's internals. Each is an optimisation with a public, slower twin, which is used on
// Boost versions newer than those we test and when BREAKWATER_PUBLIC_ASIO_ONLY is defined.

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/cancellation_state.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/version.hpp>

#if BOOST_VERSION >= 108700
#include <boost/asio/config.hpp>
#endif

#include <exception>
#include <optional>
#include <utility>

#if BOOST_VERSION < 108100
#error "Breakwater needs Boost 1.81 or later"
#endif

namespace breakwater::detail {

namespace asio = boost::asio;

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

/// The thread of execution that runs the current coroutine, once `co_await view.attach()` has found it.
template <class Executor>
class thread_view {
    using thread = asio::detail::awaitable_thread<Executor>;
    using frame = asio::detail::awaitable_frame_base<Executor>;
    using fields = asio::detail::awaitable_thread<entry_frame_key>;

    struct protected_members : frame {
        static constexpr auto attached_thread = &protected_members::attached_thread_;
        static constexpr auto pending_exception = &protected_members::pending_exception_;
    };

public:
    // Asio runs an awaited function on the suspended frame, then resumes whichever frame is on top.
    auto attach() noexcept
    {
        return [this](frame* current) -> thread* {
            entry_ = (current->*protected_members::attached_thread)->entry_point();
            return nullptr;
        };
    }

    /// Awaiting this ends the coroutine with `exception`, without the cost of throwing it here.
    static auto exit_with(std::exception_ptr& exception) noexcept
    {
        return [&exception](frame* current) -> thread* {
            current->*protected_members::pending_exception = std::move(exception);
            current->pop_frame();
            return nullptr;
        };
    }

    const Executor& executor() const noexcept { return fields::executor(*entry_); }
    asio::cancellation_state state() const noexcept { return fields::state(*entry_); }
    bool throws() const noexcept { return fields::throws(*entry_); }

    /// Tells this thread of execution from every other that can be cancelled.
    asio::cancellation_slot identity() const noexcept { return fields::parent(*entry_); }

    void swap(cancellation_setup& setup) const noexcept
    {
        std::swap(fields::parent(*entry_), setup.parent);
        std::swap(fields::state(*entry_), setup.state);
        std::swap(fields::throws(*entry_), setup.throws);
    }

private:
    asio::detail::awaitable_frame<asio::detail::awaitable_thread_entry_point, Executor>* entry_ = nullptr;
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
    void swap(cancellation_setup& /*setup*/) const noexcept { std::terminate(); }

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
