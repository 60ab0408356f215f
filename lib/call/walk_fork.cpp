// What a walk does with the walks that branch off it.

#include <breakwater/detail/walk.hpp>

#include <boost/asio/error.hpp>

namespace breakwater::detail {

step walk::fork(asio::awaitable<void> task)
{
    const step next = run(std::move(task), step::outward);
    task_forks_ = true;
    return next;
}

walk::handle walk::branch(job& work)
{
    handle call = offshoot(*plan_, work, this, options_);
    call->trunk_ = trunk_;
    return call;
}

walk::handle walk::detach(const plan& stages, job& work, const asio::any_io_executor& executor,
                          const kept_options* options, const time_limit::terms& terms)
{
    handle call = offshoot(stages, work, nullptr, options);
    call->outer_ = this;
    call->detached_ = call.get();
    call->waited_ = waited_;
    call->executor_ = &executor;
    // Its first attempt is counted here at once, since nothing is heard of it if it is abandoned.
    call->attempts_ = trunk_->attempts_++;
    call->account_ = trunk().account_;
    if (limit_) {
        const time_limit& tightest = limit_->tightest();
        call->locals_.push<time_limit>(depth_, *call, tightest,
                                       tightest.is_per_call() ? time_limit::per_call : terms);
    }
    return call;
}

void walk::take_in(const walk& inner)
{
    abandoned_.insert(abandoned_.end(), inner.abandoned_.begin(), inner.abandoned_.end());
}

void walk::adopt(walk& branch)
{
    job_->take_result(*branch.job_);
    ending_.adopt(branch.ending_);
    trunk().account_ = branch.trunk().account_;
    // The caller may have given up since the branch ended.
    if (is_cancelled() && kind() != ending::success)
        ending_.cut_off({.cancelled = true});
}

void walk::dismiss()
{
    gave_up_.store(true, std::memory_order_relaxed);
    signal(asio::cancellation_type::terminal);
}

std::shared_ptr<void> walk::when_abandoned(std::function<void()> notice)
{
    auto kept = std::make_shared<std::function<void()>>([this, notice = std::move(notice)] {
        // A wait of our own is about to end by itself.
        if (is_parked())
            return;
        now_ = unread;
        ending_.cut_off(circumstances_at(now()));
        notice();
    });
    std::erase_if(detached_->notices_, [](const auto& each) { return each.expired(); });
    detached_->notices_.push_back(kept);
    return kept;
}

void walk::abandon(walk& detached, const std::shared_ptr<keep_list>& keep)
{
    take_in(detached);
    if (is_cancelled())
        detached.gave_up_.store(true, std::memory_order_relaxed);
    abandoned_.push_back(keep);
    detached.observer_ = nullptr;
    detached.outer_ = nullptr;
    for (const auto& each : std::exchange(detached.notices_, {}))
        if (const auto notice = each.lock())
            (*notice)();
    job_->discard();
    ending_.begin_attempt();
    conclude_with_error({asio::error::operation_aborted, nullptr}, nullptr);
}

} // namespace breakwater::detail
