#pragma once

#include <breakwater/detail/callable.hpp>
#include <breakwater/detail/misuse.hpp>
#include <breakwater/detail/operation.hpp>
#include <breakwater/options.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/thread_pool.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace breakwater {

/// A function that blocks its thread. It may take a `std::stop_token`, and must not be a coroutine.
template <class Function>
concept blocking_function =
    std::constructible_from<std::decay_t<Function>, Function> &&
    !detail::is_awaitable<detail::result_with_optional<std::decay_t<Function>, std::stop_token>>;

namespace detail {

class blocking_work {
public:
    virtual void run(const std::stop_token& stop) = 0;
    virtual ~blocking_work() = default;
};

/// Returns once `work` has run, or throws what it threw. Also throws if it is never to start.
asio::awaitable<void> run_on_pool(asio::thread_pool& pool, std::shared_ptr<blocking_work> work);

template <class Function>
class typed_blocking_work final : public blocking_work {
public:
    using result_type = std::remove_cvref_t<result_with_optional<Function, std::stop_token>>;

    explicit typed_blocking_work(Function function) : function_(std::move(function)) {}

    void run(const std::stop_token& stop) override
    {
        if constexpr (std::is_void_v<result_type>)
            invoke_with_optional(function_, stop);
        else
            result_.emplace(invoke_with_optional(function_, stop));
    }

    static asio::awaitable<result_type> await(asio::thread_pool& pool,
                                              std::shared_ptr<typed_blocking_work> self)
    {
        co_await run_on_pool(pool, self);
        if constexpr (!std::is_void_v<result_type>)
            co_return std::move(*self->result_);
    }

private:
    Function function_;
    std::optional<stored<result_type>> result_;
};

} // namespace detail

/// Runs `function` on a thread of `pool`, and gives its result on the awaiting coroutine's executor. Use it
/// as the call that a policy guards.
///
/// Higher priorities start first. A function whose call is cancelled, or is out of time, never starts. Once
/// it has started, a cancellation only sets its `std::stop_token`, and the coroutine waits for it to return.
/// `function` is copied or moved in.
template <blocking_function Function>
[[nodiscard]] auto blocking(asio::thread_pool& pool, Function&& function)
{
    using work = detail::typed_blocking_work<std::decay_t<Function>>;
    return work::await(pool, std::make_shared<work>(std::forward<Function>(function)));
}

/// Only explains what is wrong with the arguments.
template <class Pool, class Function>
    requires(!std::convertible_to<Pool, asio::thread_pool&> || !blocking_function<Function>)
auto blocking(Pool&& /*pool*/, Function&& /*function*/)
{
    return detail::explain<blocking_function<Function> ? detail::mistake::not_a_pool
                                                       : detail::mistake::not_blocking>();
}

} // namespace breakwater
