#include "observe/observer.hpp"
#include "runtime/runtime.hpp"

#include <breakwater/call_context.hpp>
#include <breakwater/detail/spawn.hpp>
#include <breakwater/detail/walk.hpp>
#include <breakwater/stage.hpp>
#include <breakwater/time_limit.hpp>

#include <algorithm>
#include <stdexcept>

namespace breakwater {
namespace {

asio::awaitable<void> ending_at_home(detail::walk& call, asio::awaitable<void> task)
{
    detail::awaited work(std::move(task));
    co_await work.end();
    if (call.is_away())
        co_await detail::go_home<asio::any_io_executor>();
    work.get();
}

} // namespace

detail::runtime& call_context::runtime()
{
    if (!runtime_)
        runtime_ = &detail::runtime::of(*executor_);
    return *runtime_;
}

detail::detour& call_context::own_detour()
{
    if (!detour_)
        detour_ = detail::make_pooled<detail::detour>();
    return *detour_;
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

bool call_context::may_substitute()
{
    return !is_cancelled() && !(limit_ && limit_->has_timed_out(now()));
}

const failure& call_context::failure()
{
    static const breakwater::failure none = [] {
        breakwater::failure empty;
        empty.kind = ending::success;
        return empty;
    }();
    if (kind() == ending::success)
        return none;
    breakwater::failure& details = ending_.details();
    if (ending_.retry_at() != never)
        details.retry_after = std::max(ending_.retry_at() - now(), duration::zero());
    details.value = job_->view();
    return details;
}

[[gnu::flatten]] step call_context::reject(const error_code& code, time_point retry_at)
{
    if (!code)
        throw std::logic_error("breakwater: a rejection needs an error code");
    // `code` may be part of the ending that this replaces, or of the result.
    ending_.reject(code, {current_stage().name(), plan_->name}, retry_at);
    job_->discard();
    report(event_kind::rejection, ending_.code());
    return step::outward;
}

step call_context::fail(error_code code)
{
    if (!code)
        throw std::logic_error("breakwater: a failure needs an error code");
    job_->discard();
    ending_.inject(code, {current_stage().name(), plan_->name});
    return step::outward;
}

step call_context::fail(const breakwater::failure& shared)
{
    job_->discard();
    ending_.share(shared);
    return step::outward;
}

step call_context::abort(const char* why)
{
    job_->discard();
    ending_.abort(std::make_exception_ptr(std::logic_error(why)));
    return step::outward;
}

std::string_view call_context::current_stage_name() const noexcept
{
    return current_stage().name();
}

[[gnu::noinline]] void call_context::report_as(std::string_view policy, event_kind kind,
                                               const error_code& code, duration delay)
{
    observer_->report({.kind = kind,
                       .at = now(),
                       .policy = std::string(policy),
                       .code = code,
                       .exception = code && code == ending_.code() && kind != event_kind::rejection
                                        ? ending_.exception()
                                        : nullptr,
                       .attempt = trunk_->attempts_,
                       .delay = delay});
}

void call_context::report_if_timed_out()
{
    if (observer_ && ending_.is_ours() && ending_.code() == errc::timed_out)
        report_as(limit_->tightest().origin().policy, event_kind::timeout, ending_.code());
}

step call_context::run(asio::awaitable<void> task, step then)
{
    own_detour().task.emplace(ending_at_home(detail::walk::of(*this), std::move(task)));
    detour_->task_forks = false;
    detour_->task_leads_inward = then == step::inward;
    // With no ending before the task, any after it is the task's.
    if (then == step::inward) {
        job_->discard();
        ending_.succeed();
    }
    return step::run;
}

step call_context::stall(time_point until)
{
    suspend(until);
    detour_->is_stalled = true;
    return step::wait;
}

waker call_context::suspend(time_point until)
{
    own_detour().wait = std::make_shared<detail::waiter>(runtime(), *executor_, std::min(until, deadline()));
    detour_->is_stalled = false;
    return waker(detour_->wait);
}

detail::circumstances call_context::circumstances_at(time_point moment) const noexcept
{
    detail::circumstances around{.cancelled = is_cancelled()};
    if (limit_) {
        const time_limit& tightest = limit_->tightest();
        around.expired = moment >= tightest.deadline();
        around.was_waiting = tightest.went_on_waiting(waited_);
        around.is_per_call = tightest.is_per_call();
        around.deadline_of = tightest.origin();
    }
    return around;
}

[[gnu::flatten]] void call_context::conclude_with_value()
{
    if (plan_->classify) {
        if (const error_code code = plan_->classify(job_->view())) {
            conclude_with_error({code, nullptr}, nullptr);
            return;
        }
    }
    if (!limit_ || !runtime().clock().has_reached(deadline())) {
        ending_.succeed();
        return;
    }
    now_ = unread;
    const detail::circumstances around = circumstances_at(now());
    ending_.succeed(around);
    if (observer_)
        report_as(around.deadline_of.policy, event_kind::overrun, {}, now() - deadline());
}

[[gnu::noinline]] void call_context::conclude_with_error(call_error raised, const breakwater::failure* thrown)
{
    now_ = unread;
    ending_.fail(std::move(raised), thrown, circumstances_at(limit_ ? now() : unread));
    report_if_timed_out();
}

void call_context::require_result_type(const std::type_info& type) const
{
    if (job_->result_type() != type)
        throw std::logic_error("breakwater: a stage set a result that is not of the call's type");
}

time_point now(const executor_arg& executor)
{
    return detail::runtime::of(executor.get()).clock().now();
}

constinit const time_limit::terms time_limit::per_call{.policy = "deadline", .is_per_call = true};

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
