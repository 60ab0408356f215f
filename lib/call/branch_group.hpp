#pragma once

#include "forking.hpp"
#include "runtime/deadline_queue.hpp"

#include <boost/asio/awaitable.hpp>
#include <boost/container/small_vector.hpp>

#include <memory>

namespace breakwater::detail {

/// Runs walks side by side. Lives in a coroutine inside their parent's scope, on a serial executor, which
/// must not end until it has taken every branch that it started.
class branch_group final : private alarm {
public:
    /// `state` is that of the coroutine.
    branch_group(walk& parent, asio::cancellation_state state)
        : parent_(parent), state_(state), waited_before_(parent.waited())
    {
    }

    branch_group(const branch_group&) = delete;
    branch_group& operator=(const branch_group&) = delete;
    ~branch_group() override { disarm(); }

    /// `branch` comes from `forking::branch`, and must outlive the group.
    void start(walk& branch);

    std::size_t running() const noexcept { return started_.size() - taken_; }

    /// Whether `take` has a branch to give.
    bool has_news() const noexcept { return taken_ != finished_.size(); }

    /// Ends when it has, or at `until`. Meanwhile, cancellations of the parent's scope reach every branch.
    asio::awaitable<void> wait(time_point until = never);

    /// The next branch to have finished, or null.
    walk* take() noexcept { return has_news() ? finished_[taken_++] : nullptr; }

    /// The time of the latest news.
    time_point now() const noexcept { return now_; }

    /// Tells the parent how much of the time went on our own waits, with no branch at work.
    void report_to_parent();

private:
    struct suspension;
    using branches = boost::container::small_vector<walk*, 2>;

    void ring() override;
    void disarm() noexcept;
    void signal(asio::cancellation_type type);
    void finished(walk& branch, time_point began);

    walk& parent_;
    asio::cancellation_state state_;
    duration waited_before_;
    time_point began_ = parent_.now();
    time_point now_ = began_;
    duration longest_active_{};
    duration longest_wait_{};
    bool has_signalled_ = false;
    bool is_armed_ = false;
    branches started_;
    branches finished_;
    std::size_t taken_ = 0;
    std::weak_ptr<suspension> suspension_;
};

} // namespace breakwater::detail
