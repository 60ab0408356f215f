#pragma once

#include <breakwater/detail/calling_thread.hpp>
#include <breakwater/detail/delivery.hpp>
#include <breakwater/detail/typed_job.hpp>
#include <breakwater/detail/walk.hpp>

#include <exception>
#include <type_traits>
#include <utility>

// In a unity build GCC takes every file for a header, and warns of each local lambda that a frame holds.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

namespace breakwater::detail {

template <bool AsOutcome, class T>
using delivered = std::conditional_t<AsOutcome, outcome_of<T>, T>;

/// Runs one guarded call. However many stages it has, a healthy call needs no frame but this and its own.
template <bool AsOutcome, class T, class Executor, class Call, class Options>
asio::awaitable<delivered<AsOutcome, T>, Executor> drive(as_driver /*tag*/, held_plan held, Call function,
                                                         Options options)
{
    calling_thread<Executor> thread;
    co_await thread.attach();
    typed_job<T, Executor> work(std::addressof(function));
    const walk::handle call = walk::begin(*held->stages, work, thread.describe(), options.get());

    for (auto next = call->start(); next != walk::action::finish; next = call->advance()) {
        try {
            if (next == walk::action::perform) {
                asio::awaitable<void, Executor> detour = thread.adapt(call->perform());
                co_await std::move(detour);
                continue;
            }
            const in_place_scope<Executor> scope(thread, call->in_place());
            awaited attempt(invoke_with_optional(function, call->this_attempt()));
            co_await attempt.end();
            if (call->is_away())
                co_await go_home<Executor>();
            work.conclude(*call, attempt);
        } catch (const boost::system::system_error& thrown) {
            call->conclude_with_exception(&thrown);
        } catch (...) {
            call->conclude_with_exception(nullptr);
        }
    }

    if constexpr (AsOutcome) {
        co_return to_outcome<T>(*call, work.result);
    } else {
        if (!settle(*call, work.result)) {
            std::exception_ptr exception = call->to_exception();
            co_await thread.exit_with(exception);
            std::rethrow_exception(exception);
        }
        if constexpr (!std::is_void_v<T>)
            co_return std::move(*work.result);
    }
}

} // namespace breakwater::detail

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
