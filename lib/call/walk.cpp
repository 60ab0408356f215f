#include "observe/observer.hpp"
#include "runtime/runtime.hpp"

#include <breakwater/detail/walk.hpp>
#include <breakwater/stage.hpp>

#include <span>
#include <stdexcept>

namespace breakwater::detail {

// The compiler is told to make the healthy path one function; what is rare is marked to stay out of it.
[[gnu::flatten]] walk::action walk::advance()
{
    if (position_ != position::starting)
        now_ = unread;
    heed_caller();
    for (;;) {
        try {
            return go(after_suspension());
        } catch (const boost::system::system_error& thrown) {
            conclude_with_exception(&thrown);
        } catch (...) {
            conclude_with_exception(nullptr);
        }
    }
}

void walk::heed_caller() noexcept
{
    if (!parent_ && caller_state_.cancelled() != asio::cancellation_type::none)
        gave_up_.store(true, std::memory_order_relaxed);
}

step walk::after_suspension()
{
    if (position_ == position::running_task && task_leads_inward_ && kind() == ending::success &&
        !job_->view())
        return unless_interrupted(step::inward);
    if (position_ > position::waiting)
        return step::outward;
    const bool has_waited = position_ == position::waiting;
    const step next = unless_interrupted(step::inward);
    position_ = position::walking;
    if (!has_waited)
        return next;
    waiter_.reset();
    return next == step::inward ? current_stage().resume(*this) : next;
}

walk::action walk::go(step next)
{
    for (;;) {
        if (next == step::inward) {
            next = walk_inward();
            if (next == step::inward)
                return prepare_attempt();
        }
        if (next == step::outward) {
            next = walk_outward();
            if (next == step::outward)
                return finish();
        }
        next = unless_interrupted(next);
        if (next == step::wait || next == step::run)
            return suspend_for(next);
    }
}

// Gives `inward` only from past the last stage, where the attempt stands like one more.
step walk::walk_inward()
{
    const std::span route = plan_->route;
    for (std::size_t depth = depth_; depth < route.size(); ++depth) {
        if (route[depth].hooks.enter) {
            depth_ = depth + 1;
            if (const step next = route[depth].where->enter(*this); next != step::inward)
                return next;
        }
    }
    depth_ = route.size() + 1;
    return step::inward;
}

// Gives `outward` only from outside the first stage.
step walk::walk_outward()
{
    const plan::stop* const route = plan_->route.data();
    for (std::size_t depth = depth_, last = first_depth_ + 1;; --depth) {
        locals_.pop(depth);
        if (depth <= last)
            return step::outward;
        const plan::stop& outer = route[depth - 2];
        if (kind() == ending::success ? outer.hooks.leave_on_success : outer.hooks.leave_otherwise) {
            depth_ = depth - 1;
            if (const step next = outer.where->leave(*this); next != step::outward)
                return next;
        }
    }
}

[[gnu::noinline]] walk::action walk::suspend_for(step next)
{
    if (next == step::wait && !waiter_)
        throw std::logic_error("breakwater: a stage returned step::wait without calling suspend()");
    if (next == step::run && !task_)
        throw std::logic_error("breakwater: a stage returned step::run without calling run()");
    position_ = next == step::wait ? position::waiting : position::running_task;
    return action::perform;
}

// Nothing new starts once the caller has given up or a deadline has passed.
[[gnu::noinline]] step walk::interrupt()
{
    waiter_.reset();
    task_.reset();
    const bool has_good_value = kind() == ending::success && job_->view();
    if (!has_good_value) {
        job_->discard();
        detail::circumstances around = circumstances_at(now_);
        around.was_waiting = around.was_waiting || position_ != position::waiting || !is_stalled_;
        ending_.cut_off(around);
        report_if_timed_out();
        offer_substitution();
    }
    return step::outward;
}

void walk::offer_substitution()
{
    if (position_ == position::waiting && may_substitute())
        current_stage().substitute(*this);
    if (position_ != position::starting || !may_substitute())
        return;
    // Innermost first, as if the call had been refused at the centre.
    for (depth_ = plan_->route.size(); depth_ > first_depth_ && kind() != ending::success; --depth_)
        current_stage().substitute(*this);
    depth_ = first_depth_;
}

walk::action walk::prepare_attempt()
{
    attempt_.number = ++trunk_->attempts_;
    if (attempt_.number != 1)
        job_->discard();
    ending_.begin_attempt();
    position_ = position::attempting;
    attempt_.deadline = deadline();
    // A branch has no driver of the result's type to await the call.
    if (is_branch_ || !runs_in_place(false))
        return action::perform;
    open_in_place(caller_state_.slot());
    return action::attempt_here;
}

walk::action walk::finish()
{
    depth_ = first_depth_;
    if (is_branch_)
        return action::finish;
    if (parent_)
        report_to_parent();
    if (observer_)
        observer_->count(kind(), now() - started_);
    return action::finish;
}

[[gnu::noinline]] void walk::report_to_parent()
{
    walk& parent = of(*parent_);
    parent.waited_ = waited_;
    parent.take_in(*this);
    if (account_)
        parent.trunk().account_ = account_;
    if (kind() == ending::success)
        parent.ending_.note_nested_success(ending_);
    else
        parent.ending_.note_nested_failure(failure());
}

[[gnu::noinline]] void walk::conclude_with_exception(const boost::system::system_error* thrown)
{
    // Whatever it was doing, it goes outward.
    if (position_ == position::starting)
        depth_ = first_depth_;
    position_ = position::walking;
    job_->discard();
    const auto* ours = dynamic_cast<const error*>(thrown);
    const error_code code = thrown && thrown->code() ? thrown->code() : errc::exception;
    conclude_with_error({code, std::current_exception()}, ours && ours->code() ? &ours->details() : nullptr);
}

std::exception_ptr walk::to_exception()
{
    require_failure();
    return exception() ? exception() : std::make_exception_ptr(error(failure()));
}

} // namespace breakwater::detail
