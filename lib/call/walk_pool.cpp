// Where walks come from and go to. They are reused, so that a call allocates nothing in the steady state.

#include "scope.hpp"

#include <breakwater/detail/walk.hpp>

namespace breakwater::detail {

walk::walk()
{
    ending_.clear();
}

walk::~walk() = default;

[[gnu::flatten]] void walk::recycler::operator()(walk* finished) const noexcept
{
    finished->reset();
    thread_cache<walk>::give_back(finished);
}

[[gnu::flatten]] walk::handle walk::begin(const plan& stages, job& work, const caller& from,
                                          const kept_options* options)
{
    handle call(thread_cache<walk>::take());
    call->executor_ = from.executor;
    call->executor_kind_ = from.kind;
    call->caller_state_ = from.state;
    call->caller_throws_ = from.throws;
    call->is_branch_ = false;
    call->first_depth_ = call->depth_ = 0;
    call->start(stages, work, scope_membership::find(from.identity), options);
    if (call->observer_)
        call->started_ = call->now();
    // A further attempt of the call around it has earned nothing new.
    if (call->parent_ && of(*call->parent_).trunk().attempts_ > 1)
        call->account_ = of(*call->parent_).trunk().account_;
    if (options)
        call->adopt_options();
    return call;
}

[[gnu::noinline]] void walk::adopt_options()
{
    for (walk* around = outer(); !options_->repeatable && around; around = around->outer())
        around->is_repeatable_ = false;
    if (options_->deadline != never)
        locals_.push<time_limit>(depth_, *this, options_->deadline, time_limit::per_call);
}

walk::handle walk::offshoot(const plan& stages, job& work, walk* parent, const kept_options* options)
{
    handle call(thread_cache<walk>::take());
    call->executor_ = &scope_executor();
    call->executor_kind_ = executor_kind::strand;
    call->caller_state_ = {};
    call->caller_throws_ = true;
    call->is_branch_ = true;
    call->first_depth_ = call->depth_ = depth_;
    call->start(stages, work, parent, options);
    call->is_marked_once_ = is_marked_once_;
    call->is_repeatable_ = !is_marked_once_;
    call->ending_.inherit_cause(ending_);
    return call;
}

[[gnu::always_inline]] inline void walk::start(const plan& stages, job& work, walk* parent,
                                               const kept_options* options)
{
    plan_ = &stages;
    job_ = &work;
    parent_ = parent;
    trunk_ = this;
    outer_ = parent;
    detached_ = parent ? parent->detached_ : nullptr;
    options_ = options;
    observer_ = stages.observed_by.get();
    limit_ = parent ? parent->limit_ : nullptr;
    waited_ = parent ? parent->waited_ : duration::zero();
    is_marked_once_ = (parent && parent->is_marked_once_) || (options && !options->repeatable);
    is_repeatable_ = !is_marked_once_;
    runtime_ = nullptr;
    account_ = nullptr;
    now_ = unread;
    position_ = position::starting;
    is_parked_ = false;
    attempts_ = 0;
    gave_up_.store(false, std::memory_order_relaxed);
    locals_.reserve(stages.local_room + local_stack::room_for<time_limit>);
}

void walk::reset() noexcept
{
    if (listening_to_.is_connected() || task_ || waiter_ || !abandoned_.empty() || !notices_.empty())
        [[unlikely]]
        drop_unfinished_business();
    locals_.clear();
    ending_.clear();
    if (scope_ && !scope_->is_clean()) [[unlikely]]
        recycle_scope();
}

[[gnu::noinline]] void walk::drop_unfinished_business() noexcept
{
    stop_listening();
    task_.reset();
    locals_.clear(); // before what was abandoned is forgotten, since permits pass to it
    waiter_.reset();
    abandoned_.clear();
    notices_.clear();
}

[[gnu::noinline]] void walk::recycle_scope() noexcept
{
    if (!scope_->recycle())
        scope_.reset();
}

} // namespace breakwater::detail
