// Where walks come from and go to. They are reused, so that a call allocates nothing in the steady state.

#include "scope.hpp"

#include <breakwater/detail/walk.hpp>

namespace breakwater::detail {

walk::walk() = default;
walk::~walk() = default;

[[gnu::flatten]] walk::handle walk::begin(const plan& stages, job& work, const caller& from,
                                          const kept_options* options)
{
    handle call = make(stages, work, from);
    if (call->observer_)
        call->started_ = call->now();
    if (from.enclosing) [[unlikely]] {
        call->enter(*from.enclosing);
        // A further attempt of the call around it has earned nothing new.
        if (from.enclosing->trunk().attempts_ > 1)
            call->account_ = from.enclosing->trunk().account_;
    }
    if (options)
        call->adopt_options(*options);
    return call;
}

walk::handle walk::make(const plan& stages, job& work, const caller& from)
{
    handle made = make_pooled<walk>();
    walk& call = *made;
    call.plan_ = &stages;
    call.job_ = &work;
    call.executor_ = from.executor;
    call.observer_ = stages.observed_by.get();
    call.caller_state_ = from.state;
    call.caller_throws_ = from.throws;
    call.executor_kind_ = from.kind;
    call.locals_.reserve(stages.local_room + local_stack::room_for<time_limit>);
    return made;
}

void walk::enter(walk& parent)
{
    parent_ = outer_ = &parent;
    runtime_ = &parent.runtime();
    detached_ = parent.detached_;
    limit_ = parent.limit_;
    waited_ = parent.waited_;
    is_marked_once_ = parent.is_marked_once_;
    is_repeatable_ = !is_marked_once_;
}

void walk::adopt_options(const kept_options& options)
{
    options_ = &options;
    if (!options.repeatable) {
        is_marked_once_ = true;
        for (walk* around = this; around; around = around->outer())
            around->is_repeatable_ = false;
    }
    if (options.deadline != never)
        add_limit(options.deadline);
}

[[gnu::noinline]] void walk::add_limit(time_point deadline)
{
    locals_.push<time_limit>(depth_, *this, deadline, time_limit::per_call);
}

[[gnu::flatten]] void walk::recycle() noexcept
{
    if (in_place_ || detour_ || !locals_.empty() || (scope_ && !scope_->is_clean())) [[unlikely]]
        tidy();
    ending_.clear();
    runtime_ = nullptr;
    parent_ = outer_ = nullptr;
    options_ = nullptr;
    limit_ = nullptr;
    attempts_ = 0;
    waited_ = {};
    trunk_ = this;
    now_ = unread;
    depth_ = first_depth_ = 0;
    gave_up_.store(false, std::memory_order_relaxed);
    is_marked_once_ = is_branch_ = is_parked_ = false;
    is_repeatable_ = true;
    position_ = position::starting;
    detached_ = nullptr;
    account_ = nullptr;
    thread_cache<walk>::give_back(this);
}

[[gnu::noinline]] void walk::tidy() noexcept
{
    if (std::exchange(in_place_, nullptr))
        scope_->close();
    if (detour_)
        detour_->task.reset();
    locals_.clear(); // before what was abandoned is forgotten, since permits pass to it
    detour_.reset();
    if (scope_ && !scope_->recycle())
        scope_.reset();
}

void detour::recycle() noexcept
{
    wait.reset();
    task.reset();
    abandoned.clear();
    notices.clear();
    thread_cache<detour>::give_back(this);
}

} // namespace breakwater::detail
