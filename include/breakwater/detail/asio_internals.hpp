#pragma once

// Every use of Asio's internals. Most of them make a call fast. On Boost versions newer than those we test,
// or with BREAKWATER_PUBLIC_ASIO_ONLY, `asio_public.hpp` gives the same names instead.

#include <boost/asio/io_context.hpp>
#include <boost/version.hpp>

#if BOOST_VERSION < 108100
#error "Breakwater needs Boost 1.81 or later"
#elif BOOST_VERSION >= 108700
#include <boost/asio/config.hpp>
#endif

namespace breakwater::detail {

/// What a context's concurrency hint promises.
struct context_threading {
    bool has_one_thread;
    bool accepts_posts_from_other_threads;
};

// Both routes need this, and before Boost 1.87 there is no public way to ask.
inline context_threading threading_of(boost::asio::execution_context& context)
{
#if BOOST_VERSION >= 108700
    const boost::asio::config settings(context);
    return {settings.get("scheduler", "concurrency_hint", 0) == 1,
            settings.get("scheduler", "locking", true)};
#else
    const int hint =
        boost::asio::use_service<boost::asio::detail::io_context_impl>(context).concurrency_hint();
    const bool locks = BOOST_ASIO_CONCURRENCY_HINT_IS_LOCKING(SCHEDULER, hint);
    return {hint == 1 || !locks || !BOOST_ASIO_CONCURRENCY_HINT_IS_LOCKING(REACTOR_IO, hint), locks};
#endif
}

} // namespace breakwater::detail

#if BOOST_VERSION >= 109200 || defined(BREAKWATER_PUBLIC_ASIO_ONLY)
#include <breakwater/detail/asio_public.hpp>
#else

#include <breakwater/detail/async_event.hpp>
#include <breakwater/detail/cancellation_setup.hpp>
#include <breakwater/detail/frame_memory.hpp>

#include <concepts>
#include <coroutine>
#include <exception>
#include <utility>

namespace breakwater::detail {
struct private_members_key;
}

// Asio's frames and awaitables befriend every specialisation of this template. Each return type is spelled
// out, so that a Boost whose members differ fails to compile.
template <>
class boost::asio::detail::awaitable_thread<breakwater::detail::private_members_key> {
public:
    template <class Executor>
    using entry = awaitable_frame<awaitable_thread_entry_point, Executor>;

    template <class Executor>
    static const Executor& executor(entry<Executor>& frame) noexcept
    {
        return frame.u_.executor_;
    }
    static cancellation_slot& parent(auto& frame) noexcept { return frame.parent_cancellation_slot_; }
    static cancellation_state& state(auto& frame) noexcept { return frame.cancellation_state_; }
    static bool& throws(auto& frame) noexcept { return frame.throw_if_cancelled_; }

    template <class T, class Executor>
    static awaitable_frame<T, Executor>& frame_of(awaitable<T, Executor>& owner) noexcept
    {
        static_assert(sizeof(owner) == sizeof(void*), "an awaitable is assumed to be only its frame");
        return *owner.frame_;
    }

    template <class T, class Executor>
    static awaitable<T, Executor> owner_of(awaitable_frame<T, Executor>& frame) noexcept
    {
        return awaitable<T, Executor>(&frame);
    }
};

namespace breakwater::detail {

inline constexpr bool uses_asio_internals = true;

using private_members = asio::detail::awaitable_thread<private_members_key>;

/// Asio's thread of execution that runs the current coroutine, once `co_await view.attach()` has found it.
template <class Executor>
class thread_view {
    using thread = asio::detail::awaitable_thread<Executor>;
    using frame = asio::detail::awaitable_frame_base<Executor>;

    struct protected_members : frame {
        static constexpr thread* frame::* attached_thread = &protected_members::attached_thread_;
    };

public:
    struct attach_request {
        void operator()(frame& current) const noexcept
        {
            view->entry_ = (current.*protected_members::attached_thread)->entry_point();
        }

        thread_view* view;
    };

    /// A driver awaits `attach` first, and `detach` last.
    attach_request attach() noexcept { return {this}; }
    static std::suspend_never detach() noexcept { return {}; }

    /// Awaiting this in a driver ends it with `exception`, without the cost of throwing it there.
    static std::exception_ptr* exit_with(std::exception_ptr& exception) noexcept { return &exception; }

    const Executor& executor() const noexcept { return private_members::executor(*entry_); }
    asio::cancellation_slot& parent_slot() const noexcept { return private_members::parent(*entry_); }
    asio::cancellation_state& state() const noexcept { return private_members::state(*entry_); }
    bool& throws() const noexcept { return private_members::throws(*entry_); }

    /// The guarded call that this thread of execution is inside, if any.
    execution* enclosing() const noexcept { return reinterpret_cast<execution*>(spare_pointer()); }
    void set_enclosing(execution* call) const noexcept { spare_pointer() = reinterpret_cast<thread*>(call); }

private:
    // Asio leaves this null, and does not read it, from when the entry frame awaits another until that ends.
    thread*& spare_pointer() const noexcept { return entry_->*protected_members::attached_thread; }

    private_members::entry<Executor>* entry_ = nullptr;
};

/// The way into a cancellation scope: while this lives, the driver's own thread of execution is cancelled as
/// `scope` says. Await `end()`, and then take the result with `get()`.
template <class T, class Executor>
class scoped_work {
public:
    /// `scope` is null if nothing can cancel the work.
    scoped_work(const thread_view<Executor>& thread, execution& call, cancellation_setup* scope,
                asio::awaitable<T, Executor> work) noexcept
        : thread_(thread),
          parent_slot_(thread.parent_slot()),
          state_(thread.state()),
          enclosing_(thread.enclosing()),
          throws_(thread.throws()),
          work_(std::move(work))
    {
        thread.set_enclosing(&call);
        if (scope) {
            thread.parent_slot() = scope->parent;
            thread.state() = scope->state;
            thread.throws() = scope->throws;
            scope->current = &thread.state();
        }
    }

    scoped_work(const scoped_work&) = delete;
    scoped_work& operator=(const scoped_work&) = delete;

    ~scoped_work()
    {
        // Work that has not ended is destroyed while it is still inside the scope.
        if (work_.valid()) [[unlikely]] {
            const asio::awaitable<T, Executor> unfinished = std::move(work_);
        }
        thread_.parent_slot() = parent_slot_;
        thread_.state() = state_;
        thread_.set_enclosing(enclosing_);
        thread_.throws() = throws_;
    }

    asio::detail::awaitable_frame_base<Executor>& end() noexcept { return private_members::frame_of(work_); }
    T get() { return work_.await_resume(); }

private:
    const thread_view<Executor>& thread_;
    asio::cancellation_slot parent_slot_;
    asio::cancellation_state state_;
    execution* enclosing_;
    bool throws_;
    asio::awaitable<T, Executor> work_;
};

/// Asio's promise, with memory of its own and no check for cancellation at each `co_await`, since a driver
/// makes its own checks.
template <class T, class Executor>
struct driver_promise : asio::detail::awaitable_frame<T, Executor> {
    using frame = asio::detail::awaitable_frame_base<Executor>;

    struct inner_frame : std::suspend_always {
        void await_suspend(std::coroutine_handle<driver_promise> driver) const noexcept
        {
            inner->push_frame(&driver.promise());
        }

        frame* inner;
    };

    struct inner_coroutine : inner_frame {
        void await_resume() const { owner->await_resume(); }

        asio::awaitable<void, Executor>* owner;
    };

    struct early_exit : std::suspend_always {
        static void await_suspend(std::coroutine_handle<driver_promise> driver) noexcept
        {
            driver.promise().pop_frame();
        }
    };

    [[gnu::always_inline]] static void* operator new(std::size_t size)
    {
        return frame_memory::allocate(size);
    }
    [[gnu::always_inline]] static void operator delete(void* memory, std::size_t size) noexcept
    {
        frame_memory::deallocate(memory, size);
    }

    asio::awaitable<T, Executor> get_return_object() noexcept
    {
        this->coro_ = std::coroutine_handle<driver_promise>::from_promise(*this);
        return private_members::owner_of<T, Executor>(*this);
    }

    static inner_frame await_transform(frame& inner) noexcept { return {{}, &inner}; }

    static inner_coroutine await_transform(asio::awaitable<void, Executor>&& inner) noexcept
    {
        return {{{}, &private_members::frame_of(inner)}, &inner};
    }

    static std::suspend_never await_transform(std::suspend_never nothing) noexcept { return nothing; }

    std::suspend_never await_transform(thread_view<Executor>::attach_request attach) noexcept
    {
        attach(*this);
        return {};
    }

    early_exit await_transform(std::exception_ptr* exception) noexcept
    {
        this->pending_exception_ = std::move(*exception);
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

/// Whether no copy of `strand` exists, and so no handler is on it or can reach it.
template <class Strand>
bool is_unshared(const Strand& strand) noexcept
{
    return strand.impl_.use_count() == 1;
}

} // namespace breakwater::detail

template <class T, class Executor, class... Rest>
struct std::coroutine_traits<boost::asio::awaitable<T, Executor>, breakwater::detail::as_driver, Rest...> {
    using promise_type = breakwater::detail::driver_promise<T, Executor>;
};

namespace breakwater::detail {

template <class Executor>
asio::awaitable<asio::detail::awaitable_thread_entry_point, Executor>
entry_point(as_driver /*tag*/, end_notifier notify, asio::awaitable<void, Executor> body)
{
    {
        // A local, so that it is destroyed before `notify` is used or destroyed.
        asio::awaitable<void, Executor> running = std::move(body);
        co_await std::move(running);
    }
    notify();
}

/// Runs `body`, which must not throw, as a new thread of execution that nothing cancels. Call it on
/// `executor`, which must have other work. Unlike `co_spawn`, it may use `notify` before it returns.
template <class Executor>
void start_thread(const Executor& executor, asio::awaitable<void, Executor> body, end_notifier notify)
{
    asio::detail::awaitable_thread<Executor>(entry_point(as_driver(), std::move(notify), std::move(body)),
                                             executor, {}, {})
        .launch();
}

} // namespace breakwater::detail

#endif
