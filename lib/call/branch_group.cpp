#include "branch_group.hpp"

#include "runtime/runtime.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>

#include <algorithm>
#include <utility>

namespace breakwater::detail {

asio::awaitable<void> run_to_end(walk& branch)
{
    while (branch.advance() != walk::action::finish) {
        try {
            co_await branch.perform();
        } catch (const boost::system::system_error& thrown) {
            branch.conclude_with_exception(&thrown);
        } catch (...) {
            branch.conclude_with_exception(nullptr);
        }
    }
}

/// The group's coroutine while it waits. The branches own it, so that if the context is destroyed, the
/// frames that they refer to outlast them.
struct branch_group::suspension {
    continuation group;
};

branch_group::~branch_group()
{
    parent_.runtime().deadlines().cancel(*this);
}

void branch_group::ring()
{
    asio::post(parent_.scope_executor(), [weak = suspension_] {
        if (const auto shared = weak.lock())
            shared->group.resume();
    });
}

void branch_group::signal(asio::cancellation_type type)
{
    has_signalled_ = true;
    for (walk* branch : started_)
        branch->signal(type);
}

void branch_group::start(walk& branch)
{
    std::shared_ptr<suspension> shared = suspension_.lock();
    if (!shared)
        suspension_ = shared = std::make_shared<suspension>();
    started_.push_back(&branch);
    branch.set_waited(waited_before_);
    const time_point began = parent_.runtime().clock().now();
    asio::co_spawn(branch.get_executor(), run_to_end(branch),
                   [this, &branch, began, shared](const std::exception_ptr& /*none*/) {
                       finished(branch, began);
                       shared->group.resume();
                   });
}

void branch_group::finished(walk& branch, time_point began)
{
    const duration waited = branch.waited() - waited_before_;
    longest_active_ = std::max(longest_active_, parent_.runtime().clock().now() - began - waited);
    longest_wait_ = std::max(longest_wait_, waited);
    parent_.take_in(branch);
    finished_.push_back(&branch);
}

asio::awaitable<walk*> branch_group::next(time_point until)
{
    if (finished_.empty()) {
        const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
        // One may have come while a branch was starting, with nobody listening.
        if (!has_signalled_ && state.cancelled() != asio::cancellation_type::none)
            signal(state.cancelled());
        state.slot().assign([this](asio::cancellation_type type) { signal(type); });
        if (until != never)
            parent_.runtime().deadlines().set(*this, until);
        co_await continuation::suspend(
            [this](continuation group) { suspension_.lock()->group = std::move(group); });
        if (until != never)
            parent_.runtime().deadlines().cancel(*this);
        if (finished_.empty())
            co_return nullptr;
    }
    walk* branch = finished_.front();
    finished_.pop_front();
    ++collected_;
    co_return branch;
}

void branch_group::report_to_parent()
{
    const duration not_at_work = parent_.runtime().clock().now() - began_ - longest_active_;
    parent_.set_waited(waited_before_ + std::min(not_at_work, longest_wait_));
}

} // namespace breakwater::detail
