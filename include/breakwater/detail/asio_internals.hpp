#pragma once

// Every use of Asio's internals. Most make a call fast, and give way to their twins in `asio_public.hpp` on
// Boost versions newer than those we test, or when BREAKWATER_PUBLIC_ASIO_ONLY is defined.

#include <boost/asio/io_context.hpp>
#include <boost/version.hpp>

#if BOOST_VERSION < 108100
#error "Breakwater needs Boost 1.81 or later"
#elif BOOST_VERSION >= 108700
#include <boost/asio/config.hpp>
#endif

namespace breakwater::detail {

// Both routes need this, and before Boost 1.87 there is no public way to ask.
inline bool has_concurrency_hint_one(boost::asio::execution_context& context)
{
#if BOOST_VERSION >= 108700
    return boost::asio::config(context).get("scheduler", "concurrency_hint", 0) == 1;
#else
    return boost::asio::use_service<boost::asio::detail::io_context_impl>(context).concurrency_hint() == 1;
#endif
}

} // namespace breakwater::detail

#if BOOST_VERSION >= 109200 || defined(BREAKWATER_PUBLIC_ASIO_ONLY)
#include <breakwater/detail/asio_public.hpp>
#else

#include <breakwater/detail/cancellation_setup.hpp>
#include <breakwater/detail/frame_memory.hpp>

#include <concepts>
#include <coroutine>
#include <exception>
#include <utility>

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

/// A walk's own coroutines are drivers too.
template <class First>
concept driver_marker = std::same_as<First, as_driver> || std::same_as<First, walk&>;

struct early_exit {
    std::exception_ptr* exception;
};

/// An awaitable whose end is awaited apart from its result, so that a driver can suspend between the two.
template <class T, class Executor>
class awaited {
public:
    explicit awaited(asio::awaitable<T, Executor> work) noexcept : work_(std::move(work)) {}

    awaited& end() noexcept { return *this; }
    T get() { return work_.await_resume(); }

private:
    template <class, class>
    friend struct driver_promise;

    asio::awaitable<T, Executor> work_;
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

    /// The guarded call that this thread of execution is inside, if any.
    walk* enclosing() const noexcept { return reinterpret_cast<walk*>(spare_pointer()); }

    /// Puts it inside `call` for good. The result is for the twin, where that must be undone.
    [[nodiscard]] walk* join(walk* call) const noexcept
    {
        spare_pointer() = reinterpret_cast<thread*>(call);
        return call;
    }

    cancellation_setup setup() const noexcept
    {
        return {fields::parent(*entry_), state(), enclosing(), throws()};
    }

    void set_up(const cancellation_setup& next) const noexcept
    {
        fields::parent(*entry_) = next.parent;
        fields::state(*entry_) = next.state;
        spare_pointer() = reinterpret_cast<thread*>(next.enclosing);
        fields::throws(*entry_) = next.throws;
    }

private:
    // Asio leaves this null, and does not read it, from when the entry frame awaits another until that ends.
    thread*& spare_pointer() const noexcept { return entry_->*protected_members::attached_thread; }

    asio::detail::awaitable_frame<asio::detail::awaitable_thread_entry_point, Executor>* entry_ = nullptr;
};

/// A driver's promise: Asio's, with memory of its own and less to do at each `co_await`.
template <class T, class Executor>
struct driver_promise : asio::detail::awaitable_frame<T, Executor> {
    using base = asio::detail::awaitable_frame<T, Executor>;

    // Makes no check for cancellation, since a driver has always just made its own.
    template <class U>
    struct inner_end {
        static bool await_ready() noexcept { return false; }
        void await_suspend(std::coroutine_handle<driver_promise> driver)
        {
            work.await_suspend(std::coroutine_handle<base>::from_promise(driver.promise()));
        }
        static void await_resume() noexcept {}

        asio::awaitable<U, Executor>& work;
    };

    template <class U>
    struct inner_call : inner_end<U> {
        U await_resume() { return this->work.await_resume(); }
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
    inner_call<U> await_transform(asio::awaitable<U, Executor>&& work) noexcept
    {
        return {{work}};
    }

    template <class U>
    inner_end<U> await_transform(awaited<U, Executor>& inner) noexcept
    {
        return {inner.work_};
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

namespace breakwater::detail {

template <class Executor, class Done>
asio::awaitable<asio::detail::awaitable_thread_entry_point, Executor>
entry_point(as_driver /*tag*/, Done done, asio::awaitable<void, Executor> body)
{
    std::exception_ptr thrown;
    try {
        // A local, so that whatever the body refers to in `done` outlasts it.
        asio::awaitable<void, Executor> running = std::move(body);
        co_await std::move(running);
    } catch (...) {
        thrown = std::current_exception();
    }
    done(std::move(thrown));
}

/// Runs `body` as a thread of execution that nothing cancels, and then `done`, with what it threw. Call it on
/// `executor`, which must have other work and be where `body` ends. Unlike `co_spawn`, it may call `done`
/// before it returns.
template <class Executor, class Done>
void start_thread(const Executor& executor, asio::awaitable<void, Executor> body, Done done)
{
    asio::detail::awaitable_thread<Executor>(entry_point(as_driver(), std::move(done), std::move(body)),
                                             executor, {}, {})
        .launch();
}

} // namespace breakwater::detail

#endif
