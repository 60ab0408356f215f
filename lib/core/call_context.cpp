#include "call_tree.hpp"
#include "observe/observer.hpp"
#include "runtime/context_service.hpp"

#include <breakwater/stage.hpp>
#include <breakwater/time_limit.hpp>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace breakwater {

using detail::execution;

constinit const time_limit::terms time_limit::per_call{.policy = "deadline", .is_per_call = true};

detail::context_service& execution::find_service()
{
    return *(known_service = &context_service::of(*executor));
}

time_point execution::read_clock()
{
    return time = service().clock().now();
}

detail::origin execution::current_origin() const noexcept
{
    return {current_stage().name(), stages->name};
}

detail::erased_operation& execution::operation_giving(const std::type_info& type) const
{
    if (operation->result_type() != type)
        throw std::logic_error("breakwater: a stage set a result that is not of the call's type");
    return *operation;
}

void execution::publish(event_kind kind, std::string_view policy, const error_code& code, duration delay)
{
    // The caller of abandoned work has had its ending, and its events, already.
    if (tree && tree->role == call_role::detached)
        return;
    const bool is_about_error = code && code == verdict.code() && kind != event_kind::rejection;
    const event happened{
        .kind = kind,
        .at = now(),
        .pipeline = stages->name,
        .policy = std::string(policy),
        .code = code,
        .exception = is_about_error ? verdict.exception() : nullptr,
        // A refusal that is retried is the first attempt, though it did not reach the service.
        .attempt = std::max<std::int64_t>(attempts(), kind == event_kind::retry ? 1 : 0),
        .delay = delay,
        .trace = trace()};
    if (tree && tree->listener)
        (*tree->listener)(happened);
    if (stages->observed_by)
        stages->observed_by->report(happened);
}

bool call_context::has_reached(time_point moment)
{
    return moment != never && execution::of(*this).service().clock().has_reached(moment);
}

time_point call_context::coarse_now()
{
    return execution::of(*this).service().clock().coarse_now();
}

double call_context::random()
{
    return execution::of(*this).service().random().next();
}

std::int64_t call_context::attempts() const noexcept
{
    return attempt_counter(const_cast<execution&>(execution::of(*this))).attempts_made;
}

std::optional<duration> call_context::service_time()
{
    return has_service_time() ? std::optional(execution::of(*this).service_time_until(now())) : std::nullopt;
}

bool call_context::may_substitute()
{
    const execution& self = execution::of(*this);
    if (self.cancellation() != detail::cancel_reason::none)
        return false;
    for (const detail::limit_node* limit = self.limit; limit && now() >= limit->tightest->deadline;
         limit = limit->outer)
        if (!limit->original().terms->is_per_call && now() >= limit->deadline)
            return false;
    return true;
}

bool call_context::is_blameless() const noexcept
{
    return is_late() && (!cut_off() || !cut_off()->had_whole_timeout || cut_off()->loop_was_stalled);
}

bool call_context::missed_deadline() const noexcept
{
    return cut_off() && cut_off()->by == cut_off::reason::deadline &&
           (is_late() || code() == errc::timed_out);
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
    execution& self = execution::of(*this);
    breakwater::failure& details = self.verdict.details();
    if (self.verdict.retry_at() != never)
        details.retry_after = std::max(self.verdict.retry_at() - now(), duration::zero());
    details.retries_used_up = details.retries_used_up || details.advice != retry_advice::none ||
                              (self.tree && self.tree->has_retried);
    details.value = self.operation->view();
    return details;
}

step call_context::reject(const error_code& code, time_point retry_at, const cause_source* cause)
{
    if (!code)
        throw std::logic_error("breakwater: a rejection needs an error code");
    execution& self = execution::of(*this);
    // `code` may be part of the ending that this replaces, or of the result.
    self.verdict.reject(code, self.current_origin(), retry_at, cause);
    discard_result();
    report(event_kind::rejection, self.verdict.code());
    return step::outward;
}

step call_context::fail(error_code code)
{
    if (!code)
        throw std::logic_error("breakwater: a failure needs an error code");
    discard_result();
    execution& self = execution::of(*this);
    // On the way in, it stands for an attempt.
    if (self.fsm.current() != detail::pipeline_fsm::state::leaving)
        self.attempts_made = ++attempt_counter(self).attempts_made;
    self.verdict.inject(code, self.current_origin());
    return step::outward;
}

step call_context::fail(const breakwater::failure& shared)
{
    discard_result();
    execution::of(*this).verdict.share(shared);
    return step::outward;
}

step call_context::abort(const char* why)
{
    discard_result();
    execution::of(*this).verdict.misuse(std::make_exception_ptr(std::logic_error(why)));
    return step::outward;
}

std::string_view to_string(priority rank) noexcept
{
    constexpr std::array<std::string_view, priority_count> names{"low", "normal", "high", "critical"};
    return names[static_cast<std::size_t>(rank)];
}

time_point now(const executor_arg& executor)
{
    return detail::context_service::of(executor.get()).clock().now();
}

} // namespace breakwater
