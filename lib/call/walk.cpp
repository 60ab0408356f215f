// A call's way through its stages. The healthy path is flattened into `start` and `advance`; what is rare is
// marked to stay out of them.

#include "observe/observer.hpp"
#include "scope.hpp"

#include <breakwater/detail/walk.hpp>
#include <breakwater/stage.hpp>

#include <span>
#include <stdexcept>

namespace breakwater::detail {

// A hook that throws fails the call, which then goes outward.
template <class Path>
walk::action walk::take(Path usual)
{
    heed_caller();
    for (bool has_thrown = false;; has_thrown = true) {
        try {
            return has_thrown ? go(step::outward) : usual();
        } catch (const boost::system::system_error& thrown) {
            conclude_with_exception(&thrown);
        } catch (...) {
            conclude_with_exception(nullptr);
        }
    }
}

[[gnu::flatten]] walk::action walk::start()
{
    return take([this] {
        if (is_interrupted()) [[unlikely]]
            return go(interrupt());
        position_ = position::walking;
        const step next = walk_inward();
        return next == step::inward ? prepare_attempt() : go(next);
    });
}

[[gnu::flatten]] walk::action walk::advance()
{
    now_ = unread;
    if (std::exchange(in_place_, nullptr))
        scope_->close();
    return take([this] {
        if (position_ >= position::waiting) [[unlikely]]
            return go(after_detour());
        const step next = walk_outward();
        return next == step::outward ? finish() : go(next);
    });
}

[[gnu::noinline]] walk::action walk::go(step next)
{
    for (;;) {
        if (next != step::outward && is_interrupted())
            next = interrupt();
        if (next == step::inward) {
            next = walk_inward();
            if (next == step::inward)
                return prepare_attempt();
        } else if (next == step::outward) {
            next = walk_outward();
            if (next == step::outward)
                return finish();
        } else {
            return suspend_for(next);
        }
    }
}

// Gives `inward` only from past the last stage, where the attempt stands like one more.
inline step walk::walk_inward()
{
    const std::span route = plan_->route;
    std::uint32_t depth = depth_;
    for (const plan::stop& inner : route.subspan(depth)) {
        ++depth;
        if (inner.hooks.enter) {
            depth_ = depth;
            if (const step next = inner.where->enter(*this); next != step::inward)
                return next;
        }
    }
    depth_ = depth + 1;
    return step::inward;
}

// Gives `outward` only from outside the first stage.
inline step walk::walk_outward()
{
    const plan::stop* const route = plan_->route.data();
    for (std::uint32_t depth = depth_, last = first_depth_ + 1;; --depth) {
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

inline walk::action walk::prepare_attempt()
{
    attempt_ = {++trunk_->attempts_, deadline()};
    if (attempt_.number != 1)
        job_->discard();
    ending_.begin_attempt();
    position_ = position::attempting;
    // A branch has no driver of the result's type to await the call.
    if (is_branch_ || !runs_in_place(false))
        return action::perform;
    in_place_ = &open_scope(caller_state_.slot());
    return action::attempt_here;
}

[[gnu::noinline]] walk::action walk::suspend_for(step next)
{
    if (next == step::wait && !own_detour().wait)
        throw std::logic_error("breakwater: a stage returned step::wait without calling suspend()");
    if (next == step::run && !own_detour().task)
        throw std::logic_error("breakwater: a stage returned step::run without calling run()");
    position_ = next == step::wait ? position::waiting : position::running_task;
    return action::perform;
}

[[gnu::noinline]] step walk::after_detour()
{
    if (position_ == position::running_task) {
        position_ = position::walking;
        const bool has_ended = kind() != ending::success || job_->view();
        return detour_->task_leads_inward && !has_ended ? step::inward : step::outward;
    }
    const step next = is_interrupted() ? interrupt() : step::inward;
    position_ = position::walking;
    detour_->wait.reset();
    return next == step::inward ? current_stage().resume(*this) : next;
}

// Nothing new starts once the caller has given up or a deadline has passed.
[[gnu::noinline]] step walk::interrupt()
{
    if (detour_) {
        detour_->wait.reset();
        detour_->task.reset();
    }
    const bool has_good_value = kind() == ending::success && job_->view();
    if (!has_good_value) {
        job_->discard();
        detail::circumstances around = circumstances_at(now_);
        around.was_waiting = around.was_waiting || position_ != position::waiting || !detour_->is_stalled;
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
    for (depth_ = static_cast<std::uint32_t>(plan_->route.size());
         depth_ > first_depth_ && kind() != ending::success; --depth_)
        current_stage().substitute(*this);
    depth_ = first_depth_;
}

void walk::heed_caller() noexcept
{
    if (caller_state_.cancelled() != asio::cancellation_type::none && !parent_) [[unlikely]]
        gave_up_.store(true, std::memory_order_relaxed);
}

walk::action walk::finish()
{
    depth_ = first_depth_;
    if (parent_ && !is_branch_)
        report_to_parent();
    if (observer_ && !is_branch_)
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

void walk::take_in(const walk& inner)
{
    for (const auto& each : inner.abandoned())
        own_detour().abandoned.push_back(each);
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
