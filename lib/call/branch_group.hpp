#pragma once

#include <breakwater/detail/walk.hpp>

#include <boost/asio/awaitable.hpp>

#include <deque>
#include <memory>
#include <vector>

namespace breakwater::detail {

/// Runs walks side by side. Lives in a coroutine inside their parent's scope, on a serial executor, which
/// must await `next` for every branch that it starts.
class branch_group {
public:
    explicit branch_group(walk& parent) : parent_(parent), waited_before_(parent.waited()) {}

    /// `branch` comes from `parent.branch()`, and must outlive the group.
    void start(walk& branch);

    std::size_t running() const noexcept { return started_.size() - collected_; }

    /// The next branch to finish. Meanwhile, cancellations of the parent's scope reach every branch.
    asio::awaitable<walk*> next();

    /// Tells the parent how much of the time no branch spent outside our own waits.
    void account_for_waits();

private:
    struct suspension;

    void finished(walk& branch, time_point began);

    walk& parent_;
    duration waited_before_;
    time_point began_ = parent_.now();
    duration longest_active_{};
    std::vector<walk*> started_;
    std::deque<walk*> finished_;
    std::size_t collected_ = 0;
    std::weak_ptr<suspension> suspension_;
};

} // namespace breakwater::detail
