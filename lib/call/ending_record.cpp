#include <breakwater/detail/ending_record.hpp>

#include <boost/asio/error.hpp>

#include <utility>

namespace breakwater::detail {
namespace {

bool is_refusal(const error_code& code) noexcept
{
    return code == errc::circuit_open || code == errc::bulkhead_full || code == errc::rate_limited ||
           code == errc::too_many_keys;
}

} // namespace

void trouble::forget_detail() noexcept
{
    latest.exception = nullptr;
    latest.policy.clear();
    latest.pipeline.clear();
    latest.retry_after.reset();
    latest.cause = {};
    latest.missed_deadline = false;
}

[[gnu::noinline]] void trouble::recycle() noexcept
{
    if (!std::exchange(is_bare, true)) {
        forget_detail();
        last_error = {};
        if (nested)
            *nested = {};
    }
    thread_cache<trouble>::give_back(this);
}

trouble& ending_record::in_full()
{
    if (!trouble_)
        trouble_ = make_pooled<trouble>();
    trouble_->is_bare = false;
    return *trouble_;
}

failure& ending_record::details()
{
    trouble& all = in_full();
    all.latest.kind = kind_;
    if (ours_ && !all.by.policy.empty()) {
        all.latest.policy = all.by.policy;
        all.latest.pipeline = all.by.pipeline;
        all.by = {};
    }
    return all.latest;
}

void ending_record::fail(call_error raised, const failure* thrown, const circumstances& around)
{
    trouble& all = in_full();
    const failure* nested = thrown;
    if (!nested && has_nested_failure_ && all.nested->code == raised.code)
        nested = all.nested.get();

    if (nested && nested->kind == ending::cancellation && nested->code == errc::exception) {
        abort(nested->exception);
        return;
    }

    failure& latest = restart_as(is_refusal(raised.code) ? ending::rejection : ending::failure, raised);
    if (nested) {
        latest = *nested;
        latest.exception = raised.exception;
        // Only this call's own caller can make it a cancellation.
        latest.kind = kind_ = nested->kind == ending::rejection ? ending::rejection : ending::failure;
    }

    const bool is_cut_off = around.cancelled || around.expired;
    const bool is_echo = is_cut_off && raised.code == boost::asio::error::operation_aborted;
    const bool is_real = kind_ == ending::failure && latest.policy.empty() && !is_echo;
    if (is_real)
        all.last_error = std::move(raised);
    else if (latest.cause)
        all.last_error = latest.cause;

    if (is_cut_off) {
        cut_off(around);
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

void ending_record::reject(const error_code& code, const origin& by, time_point retry_at)
{
    replace(ending::rejection, code, by);
    trouble_->retry_at = retry_at;
}

void ending_record::inject(error_code code, origin by)
{
    in_full().last_error = {code, nullptr};
    replace(ending::failure, code, by);
}

void ending_record::share(const failure& theirs)
{
    replace(theirs.kind, theirs.code, {});
    in_full().latest = theirs;
    ours_ = !theirs.exception;
}

void ending_record::inherit_cause(const ending_record& trunk)
{
    if (trouble_ || trunk.trouble_)
        in_full().last_error = trunk.trouble_ ? trunk.trouble_->last_error : call_error();
}

void ending_record::adopt(const ending_record& branch)
{
    inherit_cause(branch);
    if (branch.trouble_) {
        trouble_->latest = branch.trouble_->latest;
        trouble_->by = branch.trouble_->by;
        trouble_->retry_at = branch.trouble_->retry_at;
    } else if (trouble_) {
        trouble_->forget_detail();
    }
    kind_ = branch.kind_;
    timing_ = branch.timing_;
    ours_ = branch.ours_;
}

void ending_record::abort(std::exception_ptr exception)
{
    restart_as(ending::cancellation, {errc::exception, std::move(exception)});
}

void ending_record::note_nested_failure(const failure& nested)
{
    std::unique_ptr<failure>& kept = in_full().nested;
    if (!kept)
        kept = std::make_unique<failure>();
    *kept = nested;
    has_nested_failure_ = true;
}

[[gnu::noinline]] failure& ending_record::restart_as(ending kind, call_error raised)
{
    trouble& all = in_full();
    all.forget_detail();
    all.latest.kind = kind_ = kind;
    all.latest.code = raised.code;
    all.latest.exception = std::move(raised.exception);
    timing_ = timing::in_time;
    ours_ = false;
    return all.latest;
}

void ending_record::replace(ending kind, const error_code& code, const origin& by)
{
    // A call's first trouble, as at an open breaker, has no detail to clear and no cause to find.
    if (trouble_) {
        failure& latest = restart_as(kind, {code, nullptr});
        latest.cause = cause_of(latest.code);
    } else {
        trouble_ = make_pooled<trouble>();
        trouble_->latest.code = code;
        kind_ = kind;
        timing_ = timing::in_time;
    }
    trouble_->by = by;
    trouble_->retry_at = never;
    ours_ = true;
}

void ending_record::cut_off(const circumstances& around)
{
    if (around.cancelled) {
        replace(ending::cancellation, boost::asio::error::operation_aborted, {});
        return;
    }
    const timing blame = lateness(around);
    replace(blame == timing::late ? ending::failure : ending::rejection, errc::timed_out, around.deadline_of);
    in_full().latest.missed_deadline = blame == timing::late_for_caller;
}

[[gnu::noinline]] call_error ending_record::cause_of(error_code code) const noexcept
{
    return trouble_->last_error.code == code ? call_error() : trouble_->last_error;
}

} // namespace breakwater::detail
