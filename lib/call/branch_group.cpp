#include "branch_group.hpp"

#include "runtime/runtime.hpp"

#include <boost/asio/post.hpp>

#include <algorithm>
#include <utility>

namespace breakwater::detail {

/// The group's coroutine while it waits. The branches own it, so that if the context is destroyed, the
/// frames that they refer to outlast them.
struct branch_group::suspension {
    continuation waiting;
};

void branch_group::ring()
{
    asio::post(forking(parent_).executor(), [this, weak = suspension_] {
        // If the coroutine waits, the group is still there.
        if (const auto shared = weak.lock(); shared && shared->waiting) {
            now_ = parent_.runtime().clock().now();
            shared->waiting.resume();
        }
    });
}

void branch_group::disarm() noexcept
{
    if (std::exchange(is_armed_, false))
        parent_.runtime().deadlines().cancel(*this);
}

void branch_group::signal(asio::cancellation_type type)
{
    has_signalled_ = true;
    for (walk* branch : started_)
        branch->signal(type);
}

void branch_group::start(walk& branch)
{
    disarm(); // `ring` reads `suspension_`, on any thread
    std::shared_ptr<suspension> shared = suspension_.lock();
    if (!shared)
        suspension_ = shared = std::make_shared<suspension>();
    started_.push_back(&branch);
    forking(branch).set_waited(waited_before_);
    start_thread(
        branch.get_executor(), forking::drive(branch),
        [this, &branch, began = now_, shared = std::move(shared)](const std::exception_ptr& /*none*/) {
            finished(branch, began);
            shared->waiting.resume();
        });
}

void branch_group::finished(walk& branch, time_point began)
{
    now_ = parent_.runtime().clock().now();
    const duration waited = branch.waited() - waited_before_;
    longest_active_ = std::max(longest_active_, now_ - began - waited);
    longest_wait_ = std::max(longest_wait_, waited);
    forking(parent_).take_in(branch);
    finished_.push_back(&branch);
}

asio::awaitable<void> branch_group::wait(time_point until)
{
    // One may have come while a branch was starting, with nobody listening.
    if (!has_signalled_ && state_.cancelled() != asio::cancellation_type::none)
        signal(state_.cancelled());
    state_.slot().assign([this](asio::cancellation_type type) { signal(type); });
    if (until == never) {
        disarm();
    } else {
        parent_.runtime().deadlines().set(*this, until);
        is_armed_ = true;
    }
    return continuation::suspend(
        [this](continuation waiting) { suspension_.lock()->waiting = std::move(waiting); });
}

void branch_group::report_to_parent()
{
    const duration not_at_work = now_ - began_ - longest_active_;
    forking(parent_).set_waited(waited_before_ + std::min(not_at_work, longest_wait_));
}

} // namespace breakwater::detail
