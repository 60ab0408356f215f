#include "runtime/runtime.hpp"

#include <breakwater/detail/walk.hpp>
#include <breakwater/stage.hpp>

#include <stdexcept>

namespace breakwater::detail {

walk::action walk::advance()
{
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
    switch (position_) {
    case position::starting:
        return unless_interrupted(step::inward);
    case position::waiting:
        waiter_.reset();
        return unless_interrupted(step::inward) == step::inward ? current_stage().resume(*this)
                                                                : step::outward;
    default:
        return step::outward;
    }
}

walk::action walk::go(step next)
{
    const auto& stages = plan_->stages;
    for (;;) {
        switch (next) {
        case step::inward:
            if (depth_++ == stages.size())
                return prepare_attempt();
            next = current_stage().enter(*this);
            break;
        case step::outward:
            locals_.pop(depth_);
            if (depth_ <= first_depth_ + 1)
                return finish();
            --depth_;
            next = current_stage().leave(*this);
            if (next == step::inward)
                next = unless_interrupted(next);
            break;
        case step::wait:
            if (!waiter_)
                throw std::logic_error("breakwater: a stage returned step::wait without calling suspend()");
            next = unless_interrupted(next);
            if (next == step::wait) {
                position_ = position::waiting;
                return action::perform;
            }
            break;
        case step::run:
            if (!task_)
                throw std::logic_error("breakwater: a stage returned step::run without calling run()");
            next = unless_interrupted(next);
            if (next == step::run) {
                position_ = position::running_task;
                return action::perform;
            }
            break;
        }
    }
}

// Nothing new starts once the caller has given up or a deadline has passed.
step walk::unless_interrupted(step next)
{
    if (!is_interrupted())
        return next;
    waiter_.reset();
    task_.reset();
    const bool has_good_value = kind() == ending::success && job_->view();
    if (!has_good_value) {
        job_->discard();
        ending_.interrupt(circumstances_at(now_));
    }
    return step::outward;
}

walk::action walk::prepare_attempt()
{
    if (attempt_.number++ != 0)
        job_->discard();
    ending_.begin_attempt();
    position_ = position::attempting;
    return runs_in_place(false) ? action::attempt_here : action::perform;
}

walk::action walk::finish()
{
    depth_ = first_depth_;
    if (parent_ && !is_branch_) {
        parent_->waited_ = waited_;
        if (kind() == ending::success)
            parent_->ending_.note_nested_success(ending_);
        else
            parent_->ending_.note_nested_failure(failure());
    }
    return action::finish;
}

void walk::conclude_with_exception(const boost::system::system_error* thrown)
{
    position_ = position::running_task; // whatever it was doing, it goes outward
    job_->discard();
    const auto* ours = dynamic_cast<const error*>(thrown);
    const error_code code = thrown && thrown->code() ? thrown->code() : errc::exception;
    conclude_with_error({code, std::current_exception()}, ours && ours->code() ? &ours->details() : nullptr);
}

void walk::require_failure()
{
    if (kind() == ending::success)
        abort("breakwater: a stage ended a call with neither a result nor a rejection");
}

void walk::abort(const char* why)
{
    job_->discard();
    ending_.abort(std::make_exception_ptr(std::logic_error(why)));
}

std::exception_ptr walk::to_exception()
{
    require_failure();
    return exception() ? exception() : std::make_exception_ptr(error(failure()));
}

} // namespace breakwater::detail
