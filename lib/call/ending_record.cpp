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

failure& ending_record::details()
{
    if (ours_ && !origin_.policy.empty()) {
        failure_.policy = origin_.policy;
        failure_.pipeline = origin_.pipeline;
        origin_ = {};
    }
    return failure_;
}

void ending_record::fail(call_error raised, const failure* thrown, const circumstances& around)
{
    const failure* nested = thrown;
    if (!nested && has_nested_failure_ && nested_->code == raised.code)
        nested = nested_.get();

    if (nested && nested->kind == ending::cancellation && nested->code == errc::exception) {
        abort(nested->exception);
        return;
    }

    describe(is_refusal(raised.code) ? ending::rejection : ending::failure, raised);
    if (nested) {
        failure_ = *nested;
        failure_.exception = raised.exception;
        // Only this call's own caller can make it a cancellation.
        if (failure_.kind != ending::rejection)
            failure_.kind = ending::failure;
    }

    const bool is_cut_off = around.cancelled || around.expired;
    const bool is_echo = is_cut_off && raised.code == boost::asio::error::operation_aborted;
    const bool is_real = failure_.kind == ending::failure && failure_.policy.empty() && !is_echo;
    if (is_real)
        last_error_ = std::move(raised);
    else if (failure_.cause)
        last_error_ = failure_.cause;

    if (is_cut_off) {
        cut_off(around);
    } else if (!is_real && !failure_.cause) {
        // A policy nested by hand cannot know what this call's earlier attempts met.
        failure_.cause = cause_of(failure_.code);
        if (thrown && failure_.cause)
            failure_.exception = std::make_exception_ptr(error(failure_));
    }
    // Timeouts are the cause of what follows only for want of a real error.
    if (failure_.kind == ending::failure && !last_error_)
        last_error_ = {failure_.code, nullptr};
}

void ending_record::reject(error_code code, origin by, time_point retry_at) noexcept
{
    replace(ending::rejection, code, by);
    retry_at_ = retry_at;
}

void ending_record::inject(error_code code, origin by) noexcept
{
    last_error_ = {code, nullptr};
    replace(ending::failure, code, by);
}

void ending_record::share(const failure& theirs)
{
    replace(theirs.kind, theirs.code, {});
    failure_ = theirs;
    ours_ = !theirs.exception;
}

void ending_record::inherit_cause(const ending_record& trunk) noexcept
{
    last_error_ = trunk.last_error_;
    is_dirty_ = true;
}

void ending_record::adopt(const ending_record& branch)
{
    inherit_cause(branch);
    timing_ = branch.timing_;
    ours_ = branch.ours_;
    origin_ = branch.origin_;
    retry_at_ = branch.retry_at_;
    failure_ = branch.failure_;
}

void ending_record::abort(std::exception_ptr exception) noexcept
{
    describe(ending::cancellation, {errc::exception, std::move(exception)});
}

void ending_record::note_nested_failure(const failure& nested)
{
    if (!nested_)
        nested_ = std::make_unique<failure>();
    *nested_ = nested;
    has_nested_failure_ = is_dirty_ = true;
}

void ending_record::describe(ending kind, call_error raised) noexcept
{
    failure_.kind = kind;
    failure_.code = raised.code;
    failure_.exception = std::move(raised.exception);
    failure_.policy.clear();
    failure_.pipeline.clear();
    failure_.retry_after.reset();
    failure_.cause = {};
    failure_.missed_deadline = false;
    timing_ = timing::in_time;
    ours_ = false;
    is_dirty_ = true;
}

void ending_record::replace(ending kind, error_code code, origin by) noexcept
{
    describe(kind, {code, nullptr});
    if (last_error_)
        failure_.cause = cause_of(code);
    origin_ = by;
    retry_at_ = never;
    ours_ = true;
}

void ending_record::cut_off(const circumstances& around) noexcept
{
    if (around.cancelled) {
        replace(ending::cancellation, boost::asio::error::operation_aborted, {});
        return;
    }
    const timing blame = lateness(around);
    replace(blame == timing::late ? ending::failure : ending::rejection, errc::timed_out, around.deadline_of);
    failure_.missed_deadline = blame == timing::late_for_caller;
}

call_error ending_record::cause_of(error_code code) const noexcept
{
    return last_error_.code == code ? call_error() : last_error_;
}

void ending_record::clear_errors() noexcept
{
    failure_.exception = nullptr;
    failure_.cause = {};
    last_error_ = {};
    if (nested_)
        *nested_ = {};
    is_dirty_ = false;
}

} // namespace breakwater::detail
