#pragma once

#include <breakwater/detail/delivery.hpp>

#include <array>
#include <deque>
#include <ranges>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

namespace breakwater {

namespace detail {

/// One of the calls of a `gather`.
class gathered_call {
public:
    virtual erased_operation& operation() noexcept = 0;

    /// Keeps the outcome that `call` gives it, unless it has one.
    virtual void conclude(execution& call) = 0;

protected:
    ~gathered_call() = default;
};

/// The stage that runs a `gather` finds these as the call's first local.
using gathered_calls = std::span<gathered_call* const>;

/// Its one stage runs `gathered_calls` as tasks.
const stage_list& gather_stages();

template <class T, class Executor>
class gathered final : public gathered_call {
public:
    explicit gathered(asio::awaitable<T, Executor>&& ready) : callable_(std::move(ready)) {}
    gathered(const gathered&) = delete;
    gathered& operator=(const gathered&) = delete;
    ~gathered() = default;

    erased_operation& operation() noexcept override { return operation_; }

    void conclude(execution& call) override
    {
        if (!outcome_)
            outcome_.emplace(to_outcome<T>(call, operation_.result));
    }

    outcome_of<T> take() { return std::move(*outcome_); }

private:
    one_shot<asio::awaitable<T, Executor>> callable_;
    typed_operation<T, Executor> operation_{&callable_};
    std::optional<outcome_of<T>> outcome_;
};

/// Hosts the guarded call that spawns the others. That call makes no attempt of its own.
template <class Executor>
class gather_root {
public:
    using result_type = void;
    using executor_type = Executor;

    gather_root(const thread_view<Executor>& thread, std::span<gathered_call* const> calls)
        : calls_(calls), call(gather_stages(), operation_, erased_.describe(thread), nullptr)
    {
        call.locals.push<gathered_calls>(0, calls);
    }

    action start(const thread_view<Executor>& thread) { return call.start(thread.enclosing()); }
    action resume() { return call.resume(); }
    static asio::awaitable<void, Executor> make_attempt(const attempt& /*current*/) { std::terminate(); }
    static void conclude(scoped_work<void, Executor>& /*work*/) {}
    std::exception_ptr exception() const { return call.verdict.exception(); }

    // Calls that never started end as the whole did.
    void deliver()
    {
        for (gathered_call* each : calls_)
            each->conclude(call);
    }

private:
    gathered_calls calls_;
    [[no_unique_address]] erased_executor<Executor> erased_;
    typed_operation<void, Executor> operation_{nullptr, nullptr};

public:
    execution call;
};

template <class Executor, class... T>
asio::awaitable<std::tuple<outcome_of<T>...>, Executor> gather_each(as_driver /*tag*/,
                                                                    asio::awaitable<T, Executor>... calls)
{
    std::tuple<gathered<T, Executor>...> all(std::move(calls)...);
    const auto list =
        std::apply([](auto&... each) { return std::array<gathered_call*, sizeof...(T)>{&each...}; }, all);
    co_await drive<gather_root<Executor>>(as_driver(), std::span<gathered_call* const>(list));
    co_return std::apply([](auto&... each) { return std::tuple<outcome_of<T>...>(each.take()...); }, all);
}

template <class T, class Executor>
asio::awaitable<std::vector<outcome_of<T>>, Executor> gather_all(std::deque<gathered<T, Executor>> all)
{
    std::vector<gathered_call*> list;
    list.reserve(all.size());
    for (auto& each : all)
        list.push_back(&each);
    co_await drive<gather_root<Executor>>(as_driver(), std::span<gathered_call* const>(list));
    std::vector<outcome_of<T>> outcomes;
    outcomes.reserve(all.size());
    for (auto& each : all)
        outcomes.push_back(each.take());
    co_return outcomes;
}

} // namespace detail

/// Runs calls side by side, on one serial executor, and gives a tuple with an outcome for each.
///
/// One failure does not cancel the others. Cancelling the caller cancels them all and waits for them.
template <class Executor, class First, class... Rest>
[[nodiscard]] auto gather(asio::awaitable<First, Executor> first, asio::awaitable<Rest, Executor>... rest)
{
    return detail::gather_each<Executor, First, Rest...>(detail::as_driver(), std::move(first),
                                                         std::move(rest)...);
}

/// The same for a range of awaitables, which are moved out of it at once. Gives a vector in the same order.
template <std::ranges::input_range Range>
    requires ready_made_call<std::ranges::range_value_t<Range>>
[[nodiscard]] auto gather(Range&& calls)
{
    using awaitable = std::ranges::range_value_t<Range>;
    std::deque<detail::gathered<typename awaitable::value_type, typename awaitable::executor_type>> all;
    for (auto&& each : calls)
        all.emplace_back(std::move(each));
    return detail::gather_all(std::move(all));
}

} // namespace breakwater
