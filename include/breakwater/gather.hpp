#pragma once

#include <breakwater/detail/calling_thread.hpp>
#include <breakwater/detail/delivery.hpp>
#include <breakwater/detail/typed_job.hpp>

#include <array>
#include <deque>
#include <ranges>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

namespace breakwater {

namespace detail {

struct gather_branch {
    job* work = nullptr;
    walk::handle call;
};

/// Runs every branch's job to its end, and leaves the walk that tells how it went.
asio::awaitable<void> run_side_by_side(as_driver tag, caller from, std::span<gather_branch* const> branches);

template <class T, class Executor>
class gathered : public gather_branch {
public:
    explicit gathered(asio::awaitable<T, Executor>&& ready) : call_(std::move(ready)) { work = &job_; }
    gathered(const gathered&) = delete;
    gathered& operator=(const gathered&) = delete;
    ~gathered() { call.reset(); }

    outcome_of<T> take() { return to_outcome<T>(*call, job_.result); }

private:
    one_shot<asio::awaitable<T, Executor>> call_;
    typed_job<T, Executor> job_{&call_};
};

template <class Executor, class... T>
asio::awaitable<std::tuple<outcome_of<T>...>, Executor> gather_each(asio::awaitable<T, Executor>... calls)
{
    calling_thread<Executor> thread;
    co_await thread.attach();
    std::tuple<gathered<T, Executor>...> all(std::move(calls)...);
    const auto branches =
        std::apply([](auto&... each) { return std::array<gather_branch*, sizeof...(T)>{&each...}; }, all);
    co_await thread.adapt(run_side_by_side(as_driver(), thread.describe(), branches));
    co_return std::apply([](auto&... each) { return std::tuple<outcome_of<T>...>(each.take()...); }, all);
}

template <class T, class Executor>
asio::awaitable<std::vector<outcome_of<T>>, Executor> gather_all(std::deque<gathered<T, Executor>> all)
{
    calling_thread<Executor> thread;
    co_await thread.attach();
    std::vector<gather_branch*> branches;
    branches.reserve(all.size());
    for (auto& each : all)
        branches.push_back(&each);
    co_await thread.adapt(run_side_by_side(as_driver(), thread.describe(), branches));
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
    return detail::gather_each<Executor, First, Rest...>(std::move(first), std::move(rest)...);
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
