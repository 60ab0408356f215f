#include <breakwater/detail/call_result.hpp>

#include <boost/asio/error.hpp>

#include <algorithm>
#include <utility>

namespace breakwater::detail {
namespace {

bool is_refusal(const error_code& code) noexcept
{
    return code == errc::circuit_open || code == errc::bulkhead_full || code == errc::rate_limited ||
           code == errc::too_many_keys || code == errc::no_endpoints || code == errc::overloaded ||
           code == errc::draining;
}

} // namespace

void error_state::recycle() noexcept
{
    if (!std::exchange(is_bare, true)) {
        latest = {};
        last_error = {};
        nested.reset();
    }
    thread_cache<error_state>::give_back(this);
}

error_state& call_result::full_state()
{
    if (!errors_) {
        errors_ = make_pooled<error_state>();
        errors_->by = {};
        errors_->refusal_cause = nullptr;
    }
    errors_->is_bare = false;
    return *errors_;
}

failure& call_result::details()
{
    error_state& all = full_state();
    all.latest.kind = kind_;
    if (is_ours() && !all.by.policy.empty()) {
        all.latest.policy = all.by.policy;
        all.latest.pipeline = all.by.pipeline;
        all.by = {};
    }
    if (const cause_source* source = std::exchange(all.refusal_cause, nullptr); source && !all.latest.cause)
        all.latest.cause = source->cause();
    return all.latest;
}

void call_result::succeed_late(const std::optional<cut_off>& attempt)
{
    full_state().latest.cut_off = attempt;
    kind_ = ending::success;
    source_ = source::late_value;
}

void call_result::fail(raised_error raised, const failure* thrown, const interrupt_status& status)
{
    error_state& all = full_state();
    const failure* nested = thrown;
    if (!nested && all.nested && all.nested->code == raised.code)
        nested = &*all.nested;
    if (nested && nested->kind == ending::misuse) {
        misuse(nested->exception);
        return;
    }

    failure& latest = restart_as(is_refusal(raised.code) ? ending::rejection : ending::failure, raised);
    if (nested) {
        latest = *nested;
        latest.exception = raised.exception;
        // Only this call's own caller can make it a cancellation.
        latest.kind = kind_ = nested->kind == ending::rejection ? ending::rejection : ending::failure;
    }
    latest.retry_after = raised.retry_after ? raised.retry_after : latest.retry_after;
    latest.is_permanent = latest.is_permanent || raised.is_permanent;
    latest.is_duplicate = latest.is_duplicate || raised.is_duplicate;
    latest.advice = std::max(latest.advice, raised.advice);

    const bool is_interrupted = status.is_cancelled || status.has_expired;
    const bool is_echo = is_interrupted && raised.code == boost::asio::error::operation_aborted;
    const bool is_real = kind_ == ending::failure && latest.policy.empty() && !is_echo;
    if (is_real)
        all.last_error = std::move(static_cast<call_error&>(raised));
    else if (latest.cause)
        all.last_error = latest.cause;

    if (is_interrupted) {
        const bool was_waiting =
            latest.code == errc::timed_out && kind_ == ending::rejection && !latest.cut_off;
        interrupt_status own = status;
        own.attempt = was_waiting ? std::nullopt : status.attempt;
        interrupt(own);
    } else if (is_real && status.attempt) {
        latest.cut_off = status.attempt;
    } else if (!is_real && !latest.cause) {
        // A policy nested by hand cannot know what this call's earlier attempts met.
        latest.cause = cause_of(latest.code);
        if (thrown && latest.cause)
            latest.exception = std::make_exception_ptr(error(latest));
    }
    // Timeouts are the cause of what follows only for want of a real error.
    if (kind_ == ending::failure && !all.last_error)
        all.last_error = {latest.code, nullptr};
}

void call_result::reject(const error_code& code, const origin& by, time_point retry_at,
                         const cause_source* cause)
{
    replace(ending::rejection, code, by);
    errors_->retry_at = retry_at;
    errors_->refusal_cause = cause;
}

void call_result::inject(error_code code, origin by)
{
    full_state().last_error = {code, nullptr};
    replace(ending::failure, code, by);
}

void call_result::share(const failure& theirs)
{
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it may be this call's own
    const failure copy = theirs;
    replace(copy.kind, copy.code, {});
    full_state().latest = copy;
    source_ = copy.exception ? source::call : source::library;
}

void call_result::interrupt(const interrupt_status& status)
{
    if (status.is_cancelled) {
        replace(ending::cancellation, boost::asio::error::operation_aborted, {});
    } else {
        const bool is_by_timeout = status.attempt && status.attempt->by == cut_off::reason::timeout;
        replace(is_by_timeout ? ending::failure : ending::rejection, errc::timed_out, status.deadline_of);
    }
    // The names are copied now, because a detached task may outlive the call that has them.
    failure& latest = details();
    latest.cut_off = status.attempt;
    latest.missed_deadline = status.attempt && status.attempt->by == cut_off::reason::deadline;
}

void call_result::misuse(std::exception_ptr exception)
{
    restart_as(ending::misuse, {errc::exception, std::move(exception)});
}

void call_result::inherit_cause(const call_result& other)
{
    if (other.errors_ && other.errors_->last_error)
        full_state().last_error = other.errors_->last_error;
}

void call_result::adopt(call_result& task)
{
    call_error known = errors_ ? std::move(errors_->last_error) : call_error();
    errors_ = std::move(task.errors_);
    kind_ = std::exchange(task.kind_, ending::success);
    source_ = std::exchange(task.source_, source::call);
    if (known && (!errors_ || !errors_->last_error))
        full_state().last_error = std::move(known);
}

void call_result::note_nested_success(const call_result& nested)
{
    // A stage's coroutine may make calls while the failure that it is handling must stay as it is.
    if (kind_ != ending::success)
        return;
    reset();
    if (nested.is_late())
        succeed_late(nested.errors_->latest.cut_off);
}

void call_result::note_nested_failure(const failure& nested)
{
    full_state().nested = nested;
    errors_->nested->value = {};
}

failure& call_result::restart_as(ending kind, call_error raised)
{
    error_state& all = full_state();
    all.latest = {};
    all.latest.kind = kind_ = kind;
    all.latest.code = raised.code;
    all.latest.exception = std::move(raised.exception);
    all.refusal_cause = nullptr;
    source_ = source::call;
    return all.latest;
}

void call_result::replace(ending kind, const error_code& code, const origin& by)
{
    // A call's first error, as at an open breaker, has no detail to clear and no cause to find.
    if (errors_) {
        failure& latest = restart_as(kind, {code, nullptr});
        latest.cause = cause_of(latest.code);
    } else {
        errors_ = make_pooled<error_state>();
        errors_->latest.code = code;
        kind_ = kind;
    }
    errors_->by = by;
    errors_->retry_at = never;
    errors_->refusal_cause = nullptr;
    source_ = source::library;
}

call_error call_result::cause_of(error_code code) const noexcept
{
    return errors_->last_error.code == code ? call_error() : errors_->last_error;
}

} // namespace breakwater::detail
