#include "forking.hpp"

#include "scope.hpp"

#include <boost/asio/error.hpp>

namespace breakwater::detail {

step forking::run(asio::awaitable<void> task) const
{
    detour& side = call_.own_detour();
    side.task.emplace(std::move(task));
    side.task_forks = true;
    side.task_leads_inward = false;
    return step::run;
}

asio::awaitable<void> forking::run_alone(walk& call, asio::awaitable<void> task)
{
    call.heed_caller();
    co_await call.in_scope(std::move(task), true);
    call.finish();
    if (call.exception())
        std::rethrow_exception(call.exception());
}

const asio::any_io_executor& forking::executor() const noexcept
{
    return call_.scope_->executor();
}

walk::handle forking::offshoot(const plan& stages, job& work, const asio::any_io_executor& executor,
                               const kept_options* options) const
{
    walk::handle made = walk::make(stages, work, {&executor, {}, nullptr, true, executor_kind::strand});
    made->enter(call_);
    made->is_branch_ = true;
    made->first_depth_ = made->depth_ = call_.depth_;
    made->options_ = options;
    made->ending_.inherit_cause(call_.ending_);
    return made;
}

walk::handle forking::branch(job& work) const
{
    walk::handle made = offshoot(stages(), work, executor(), options());
    made->trunk_ = call_.trunk_;
    return made;
}

walk::handle forking::detach(const plan& stages, job& work, const asio::any_io_executor& executor,
                             const kept_options* options, const time_limit::terms& terms) const
{
    walk::handle made = offshoot(stages, work, executor, options);
    made->parent_ = nullptr;
    made->limit_ = nullptr;
    made->detached_ = made.get();
    // Its first attempt is counted here at once, since nothing is heard of it if it is abandoned.
    made->attempts_ = call_.trunk_->attempts_++;
    made->account_ = call_.trunk().account_;
    if (call_.limit_) {
        const time_limit& tightest = call_.limit_->tightest();
        made->locals_.push<time_limit>(call_.depth_, *made, tightest,
                                       tightest.is_per_call() ? time_limit::per_call : terms);
    }
    return made;
}

asio::awaitable<void> forking::drive(walk& branch)
{
    for (auto next = branch.start(); next != walk::action::finish; next = branch.advance()) {
        try {
            co_await branch.perform();
        } catch (const boost::system::system_error& thrown) {
            branch.conclude_with_exception(&thrown);
        } catch (...) {
            branch.conclude_with_exception(nullptr);
        }
    }
}

void forking::dismiss(walk& branch)
{
    branch.gave_up_.store(true, std::memory_order_relaxed);
    branch.signal(asio::cancellation_type::terminal);
}

void forking::adopt(walk& branch) const
{
    work().take_result(*branch.job_);
    call_.ending_.adopt(branch.ending_);
    call_.trunk().account_ = branch.trunk().account_;
    // The caller may have given up since the branch ended.
    if (call_.is_cancelled() && call_.kind() != ending::success)
        call_.ending_.cut_off({.cancelled = true});
}

void forking::abandon(walk& detached, const std::shared_ptr<keep_list>& keep) const
{
    take_in(detached);
    if (call_.is_cancelled())
        detached.gave_up_.store(true, std::memory_order_relaxed);
    call_.own_detour().abandoned.push_back(keep);
    detached.observer_ = nullptr;
    detached.outer_ = nullptr;
    for (const auto& each : std::exchange(detached.own_detour().notices, {}))
        if (const auto notice = each.lock())
            (*notice)();
    work().discard();
    call_.ending_.begin_attempt();
    call_.conclude_with_error({asio::error::operation_aborted, nullptr}, nullptr);
}

std::shared_ptr<void> forking::when_abandoned(std::function<void()> notice) const
{
    auto kept = std::make_shared<std::function<void()>>([&call = call_, notice = std::move(notice)] {
        if (is_parked(call))
            return;
        call.now_ = walk::unread;
        call.ending_.cut_off(call.circumstances_at(call.now()));
        notice();
    });
    auto& notices = call_.detached_->own_detour().notices;
    std::erase_if(notices, [](const auto& each) { return each.expired(); });
    notices.push_back(kept);
    return kept;
}

} // namespace breakwater::detail
