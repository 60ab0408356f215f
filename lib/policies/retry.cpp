#include "bounds.hpp"
#include "budget_account.hpp"
#include "option_list.hpp"

#include <breakwater/retry.hpp>

#include <algorithm>

namespace breakwater {
namespace {

/// Keeps the number of a call's failed attempts, from the first on.
class retry_stage final : public stateful_stage<std::int64_t> {
public:
    explicit retry_stage(retry_options options)
        : stateful_stage(options.name, {.enter = false}),
          max_attempts_(options.max_attempts.get()),
          max_retry_after_(options.max_retry_after.get()),
          budget_(options.budget),
          backoff_(std::move(options.backoff)),
          when_(std::move(options.when))
    {
    }

    step leave(call_context& call) override
    {
        if (!local(call))
            budget_.earn(call, call.kind());
        return call.kind() == ending::failure ? consider_retry(call) : step::outward;
    }

    void describe(stage_info& info) const override
    {
        info.kind = "retry";
        info.settings =
            (max_attempts_ == unlimited.get() ? "unlimited" : std::to_string(max_attempts_)) + " attempts";
    }

    void bound(call_bounds& bounds) const override
    {
        if (max_attempts_ > 1)
            detail::needs_failures(bounds, "retry");
        bounds.longest = detail::plus(detail::times(max_attempts_, bounds.longest),
                                      detail::longest_total_delay(backoff_, max_attempts_ - 1));
        bounds.calls = detail::times(max_attempts_, bounds.calls);
    }

private:
    [[gnu::noinline]] step consider_retry(call_context& call)
    {
        const std::int64_t* before = local(call);
        const std::int64_t failed = emplace_local(call, before ? *before + 1 : 1);
        if (failed >= max_attempts_ || !call.is_repeatable() || call.is_interrupted() || !call.matches(when_))
            return step::outward;

        const duration hint = call.failure().retry_after.value_or(duration::zero());
        if (hint > max_retry_after_)
            return step::outward;
        const time_point next =
            later(call.now(), std::max(hint, delay_after(backoff_, failed, call.random())));
        if (next == never || next > call.deadline() || !budget_.try_spend(call, call.now()))
            return step::outward;

        call.report(event_kind::retry, call.code(), next - call.now());
        // Suspends even for no delay, so that instant failures cannot keep the thread from other work.
        call.suspend(next);
        call.discard_result();
        return step::wait;
    }

    std::int64_t max_attempts_;
    duration max_retry_after_;
    detail::budget_user budget_;
    backoff backoff_;
    failure_predicate when_;
};

} // namespace

retry::retry(const executor_arg& /*executor*/, const retry_options& options)
    : policy(std::make_shared<retry_stage>(detail::checked("retry", options)))
{
}

} // namespace breakwater
