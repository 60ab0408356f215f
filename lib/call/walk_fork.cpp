// What a walk does with the walks that branch off it.

#include <breakwater/detail/walk.hpp>

#include <boost/asio/error.hpp>

namespace breakwater::detail {

step walk::fork(asio::awaitable<void> task)
{
    const step next = run(std::move(task));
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
                          const kept_options* options)
{
    handle call = offshoot(stages, work, nullptr, options);
    call->executor_ = &executor;
    // Its first attempt is counted here at once, since nothing is heard of it if it is abandoned.
    call->attempts_ = trunk_->attempts_++;
    call->account_ = trunk().account_;
    return call;
}

void walk::take_in(const walk& inner)
{
    for (call_context* call = this; !inner.is_repeatable_ && call; call = call->parent_)
        call->is_repeatable_ = false;
    abandoned_.insert(abandoned_.end(), inner.abandoned_.begin(), inner.abandoned_.end());
}

void walk::adopt(walk& branch)
{
    job_->take_result(*branch.job_);
    ending_.adopt(branch.ending_);
    trunk().account_ = branch.trunk().account_;
}

void walk::dismiss()
{
    gave_up_.store(true, std::memory_order_relaxed);
    signal(asio::cancellation_type::terminal);
}

void walk::abandon(walk& detached, const std::shared_ptr<keep_list>& keep)
{
    take_in(detached);
    abandoned_.push_back(keep);
    detached.observer_ = nullptr;
    job_->discard();
    ending_.begin_attempt();
    conclude_with_error({asio::error::operation_aborted, nullptr}, nullptr);
}

} // namespace breakwater::detail
