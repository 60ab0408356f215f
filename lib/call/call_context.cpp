#include "runtime/runtime.hpp"

#include <breakwater/call_context.hpp>
#include <breakwater/stage.hpp>
#include <breakwater/time_limit.hpp>

#include <algorithm>
#include <stdexcept>

namespace breakwater {

detail::runtime& call_context::runtime()
{
    if (!runtime_)
        runtime_ = &detail::runtime::of(*executor_);
    return *runtime_;
}

time_point call_context::read_clock()
{
    return runtime().clock().now();
}

double call_context::random()
{
    return runtime().random().next();
}

time_point call_context::deadline() const noexcept
{
    return limit_ ? limit_->tightest().deadline() : never;
}

const failure& call_context::failure()
{
    breakwater::failure& details = ending_.details();
    if (ending_.retry_at() != never)
        details.retry_after = std::max(ending_.retry_at() - now(), duration::zero());
    details.value = job_->view();
    return details;
}

step call_context::reject(error_code code, time_point retry_at)
{
    if (!code)
        throw std::logic_error("breakwater: a rejection needs an error code");
    job_->discard();
    ending_.reject(code, {current_stage().name(), plan_->name}, retry_at);
    return step::outward;
}

waker call_context::suspend(time_point until)
{
    waiter_ = std::make_shared<detail::waiter>(runtime(), *executor_, std::min(until, deadline()));
    return waker(waiter_);
}

detail::circumstances call_context::circumstances_at(time_point moment) const noexcept
{
    detail::circumstances around{.cancelled = is_cancelled()};
    if (limit_) {
        const time_limit& tightest = limit_->tightest();
        around.expired = moment >= tightest.deadline();
        around.blameless = tightest.excuses(waited_);
        around.deadline_of = tightest.origin();
    }
    return around;
}

void call_context::conclude_with_value()
{
    if (plan_->classify) {
        if (const error_code code = plan_->classify(job_->view())) {
            conclude_with_error({code, nullptr}, nullptr);
            return;
        }
    }
    if (limit_ && runtime().clock().has_reached(deadline()))
        ending_.succeed(circumstances_at(deadline()));
    else
        ending_.succeed();
}

void call_context::conclude_with_error(call_error raised, const breakwater::failure* thrown)
{
    now_ = unread;
    ending_.fail(std::move(raised), thrown, circumstances_at(limit_ ? now() : unread));
}

void call_context::require_result_type(const std::type_info& type) const
{
    if (job_->result_type() != type)
        throw std::logic_error("breakwater: a stage set a result that is not of the call's type");
}

asio::cancellation_type time_limit::take_signals(time_point now) noexcept
{
    time_limit* outer = outer_in_call();
    asio::cancellation_type due = outer ? outer->take_signals(now) : asio::cancellation_type::none;
    if (now >= next_signal_) {
        const auto type = next_signal_ == deadline_ ? terms_.cancellation : asio::cancellation_type::terminal;
        next_signal_ = type == asio::cancellation_type::terminal ? never : later(now, terms_.grace);
        due |= type;
    }
    return due;
}

} // namespace breakwater
