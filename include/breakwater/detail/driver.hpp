#pragma once

#include <breakwater/call_context.hpp>
#include <breakwater/detail/asio_internals.hpp>
#include <breakwater/detail/callable.hpp>

#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <exception>
#include <type_traits>
#include <utility>

// In a unity build GCC takes every file for a header, and warns of each local lambda that a frame holds.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

namespace breakwater::detail {

/// Takes the awaiting coroutine back to its own executor.
template <class Executor>
asio::awaitable<void, Executor> return_to_executor()
{
    return asio::post(asio::use_awaitable_t<Executor>());
}

extern template asio::awaitable<void> return_to_executor();
extern template asio::awaitable<void> async_event::wait();

/// Carries out the actions of one `execution`. However many stages it has, a healthy call needs no frame but
/// this one and its own.
///
/// `Host` is made from `arguments`. It has the execution, makes each attempt, and delivers the result.
template <class Host, class... Arguments>
asio::awaitable<typename Host::result_type, typename Host::executor_type> drive(as_driver /*tag*/,
                                                                                Arguments... arguments)
{
    using executor = Host::executor_type;
    thread_view<executor> thread;
    co_await thread.attach();
    Host host(thread, arguments...);

    for (action next = host.start(thread); next.what != action::kind::finish; next = host.resume()) {
        if (next.what == action::kind::await_event) {
            if (!next.event->is_set())
                co_await next.event->wait<executor>();
            continue;
        }
        try {
            const attempt current = host.call.current_attempt();
            scoped_work work(thread, host.call, next.scope, host.make_attempt(current));
            co_await work.end();
            if (host.call.is_off_executor())
                co_await return_to_executor<executor>();
            host.conclude(work);
        } catch (const std::exception& thrown) {
            host.call.conclude_with_exception(&thrown);
        } catch (...) {
            host.call.conclude_with_exception(nullptr);
        }
    }

    co_await thread.detach();
    if (std::exception_ptr exception = host.exception()) [[unlikely]] {
        co_await thread.exit_with(exception);
        std::rethrow_exception(exception);
    }
    co_return host.deliver();
}

template <class Executor>
inline constexpr bool is_polymorphic = std::is_same_v<Executor, asio::any_io_executor>;

template <class Executor>
concept strand_type = requires(const Executor& executor) {
    executor.get_inner_executor();
    executor.running_in_this_thread();
};

/// A coroutine's executor, with its type hidden from the compiled part of the library.
template <class Executor>
class erased_executor {
public:
    const asio::any_io_executor* of(const thread_view<Executor>& thread)
    {
        if constexpr (is_polymorphic<Executor>)
            return &thread.executor();
        else
            return &(copy_ = thread.executor());
    }

    caller describe(const thread_view<Executor>& thread)
    {
        constexpr executor_kind typed = strand_type<Executor> ? executor_kind::serial : executor_kind::fixed;
        return {of(thread), thread.state(), thread.throws(),
                is_polymorphic<Executor> ? executor_kind::polymorphic : typed};
    }

private:
    [[no_unique_address]] std::conditional_t<is_polymorphic<Executor>, no_value, asio::any_io_executor> copy_;
};

template <class T, class Executor>
class continued_call;

/// An operation whose attempts are `awaitable<T, Executor>`. One class serves every callable that makes them.
template <class T, class Executor>
class typed_operation : public operation_with_result<stored<T>> {
public:
    struct callable_functions {
        asio::awaitable<T, Executor> (*invoke)(void* callable, const attempt& current);
        std::shared_ptr<void> (*move_to_heap)(void* callable);
    };

    /// Borrows `callable`.
    template <class Call>
    explicit typed_operation(Call* callable) noexcept : callable_(callable), functions_(&functions_of<Call>)
    {
    }

    typed_operation(const callable_functions* functions, typed_operation* owner) noexcept
        : functions_(functions), owner_(owner)
    {
    }

    asio::awaitable<T, Executor> make_attempt(const attempt& current) const
    {
        return functions_->invoke(owner_->callable_, current);
    }

    /// Takes the result of an attempt that has ended, or throws what the attempt threw.
    void conclude(execution& call, scoped_work<T, Executor>& work)
    {
        if constexpr (std::is_void_v<T>) {
            work.get();
            call.conclude(this->result.emplace());
        } else {
            call.conclude(this->result.emplace(work.get()));
        }
    }

    void start_driver(execution& call, end_notifier notify) final
    {
        auto body = drive<continued_call<T, Executor>>(as_driver(), &call, this);
        if constexpr (is_polymorphic<Executor>)
            start_thread(*call.executor, std::move(body), std::move(notify));
        else
            start_thread(*call.executor->template target<Executor>(), std::move(body), std::move(notify));
    }

    std::unique_ptr<erased_operation> fork(task_lifetime lifetime) final
    {
        auto forked = std::make_unique<typed_operation>(functions_, owner_);
        if (lifetime == task_lifetime::detachable) {
            if (!owner_->moved_) {
                owner_->moved_ = functions_->move_to_heap(owner_->callable_);
                owner_->callable_ = owner_->moved_.get();
            }
            forked->moved_ = owner_->moved_;
            forked->callable_ = owner_->callable_;
            forked->owner_ = forked.get();
        }
        return forked;
    }

private:
    template <class Call>
    struct moved_callable
        : std::conditional_t<alignof(Call) <= alignof(std::max_align_t), recycled, no_value> {
        Call callable;
    };

    template <class Call>
    static constexpr callable_functions functions_of{
        [](void* callable, const attempt& current) -> asio::awaitable<T, Executor> {
            return invoke_with_optional(*static_cast<Call*>(callable), current);
        },
        [](void* callable) {
            // Not `allocate_shared`, which would be compiled anew for each callable.
            void* const moved = new moved_callable<Call>{{}, std::move(*static_cast<Call*>(callable))};
            void (*const destroy)(void*) = [](void* own) { delete static_cast<moved_callable<Call>*>(own); };
            return std::shared_ptr<void>(std::shared_ptr<void>(moved, destroy, recycling_allocator<char>()),
                                         std::addressof(static_cast<moved_callable<Call>*>(moved)->callable));
        },
    };

    void* callable_ = nullptr;
    const callable_functions* functions_;
    typed_operation* owner_ = this; // the operation that knows where the callable is
    std::shared_ptr<void> moved_;
};

/// Hosts an execution that lives elsewhere: a task, or a call that has moved to a strand.
template <class T, class Executor>
class continued_call {
public:
    using result_type = void;
    using executor_type = Executor;

    continued_call(const thread_view<Executor>& thread, execution* continued,
                   typed_operation<T, Executor>* work)
        : call(*continued),
          operation_(*work),
          outer_executor_(std::exchange(call.executor, erased_.of(thread)))
    {
    }

    continued_call(const continued_call&) = delete;
    continued_call& operator=(const continued_call&) = delete;
    ~continued_call() { call.executor = outer_executor_; }

    action start(const thread_view<Executor>& /*thread*/) { return call.start(nullptr); }
    action resume() { return call.resume(); }
    auto make_attempt(const attempt& current) const { return operation_.make_attempt(current); }
    void conclude(scoped_work<T, Executor>& work) { operation_.conclude(call, work); }
    static std::exception_ptr exception() noexcept { return nullptr; }
    static void deliver() noexcept {}

    execution& call;

private:
    typed_operation<T, Executor>& operation_;
    [[no_unique_address]] erased_executor<Executor> erased_;
    const asio::any_io_executor* outer_executor_;
};

} // namespace breakwater::detail

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
