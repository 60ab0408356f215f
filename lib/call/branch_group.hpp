#pragma once

#include "runtime/deadline_queue.hpp"

#include <breakwater/detail/walk.hpp>

#include <boost/asio/awaitable.hpp>

#include <deque>
#include <memory>
#include <vector>

namespace breakwater::detail {

/// Drives a branch or a detached walk. Spawn it on that walk's executor.
asio::awaitable<void> run_to_end(walk& branch);

/// Runs walks side by side. Lives in a coroutine inside their parent's scope, on a serial executor, which
/// must await `next` for every branch that it starts.
class branch_group final : private alarm {
public:
    explicit branch_group(walk& parent) : parent_(parent), waited_before_(parent.waited()) {}
    branch_group(const branch_group&) = delete;
    branch_group& operator=(const branch_group&) = delete;
    ~branch_group() override;

    /// `branch` comes from `parent.branch()`, and must outlive the group.
    void start(walk& branch);

    std::size_t running() const noexcept { return started_.size() - collected_; }

    /// The next branch to finish, or null if it is woken first, as it is at `until`. Meanwhile, cancellations
    /// of the parent's scope reach every branch.
    asio::awaitable<walk*> next(time_point until = never);

    /// Tells the parent how much of the time went on our own waits, with no branch at work.
    void report_to_parent();

private:
    struct suspension;

    void ring() override;
    void signal(asio::cancellation_type type);
    void finished(walk& branch, time_point began);

    walk& parent_;
    duration waited_before_;
    time_point began_ = parent_.now();
    duration longest_active_{};
    duration longest_wait_{};
    bool has_signalled_ = false;
    std::vector<walk*> started_;
    std::deque<walk*> finished_;
    std::size_t collected_ = 0;
    std::weak_ptr<suspension> suspension_;
};

} // namespace breakwater::detail
