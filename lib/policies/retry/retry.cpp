#include "policies/common/bounds.hpp"
#include "support/live_setting.hpp"

#include <breakwater/option_visitor.hpp>
#include <breakwater/retry.hpp>

#include <algorithm>

namespace breakwater {
namespace {

struct retried_call {
    static constexpr bool ends_with_call = true;

    explicit retried_call(const retry_budget& budget) noexcept : claim(budget) {}

    retry_budget::claim claim;
    std::int64_t failed_attempts = 0;
};

class retry_stage final : public stateful_stage<retried_call> {
public:
    explicit retry_stage(const retry_options& options)
        : stateful_stage(options.name), budget_(options.budget ? *options.budget : retry_budget())
    {
        update(options);
    }

    step enter(call_context& call) override
    {
        emplace_local(call, budget_);
        return step::inward;
    }

    step leave(call_context& call) override
    {
        local(call)->claim.earn(call, call.kind());
        return call.kind() == ending::failure ? consider_retry(call) : step::outward;
    }

    void describe(stage_info& info) const override
    {
        const std::int64_t attempts = options_.get()->max_attempts.get();
        info.kind = retry::type_name;
        info.settings = (attempts == unlimited.get() ? "unlimited" : std::to_string(attempts)) + " attempts";
    }

    void bound(call_bounds& bounds) const override
    {
        const auto options = options_.get();
        const std::int64_t attempts = options->max_attempts.get();
        if (attempts > 1)
            detail::needs_failures(bounds, "retry");
        bounds.longest = detail::plus(detail::times(attempts, bounds.longest),
                                      detail::longest_total_delay(options->backoff, attempts - 1));
        bounds.calls = detail::times(attempts, bounds.calls);
    }

    void update(const retry_options& options) { options_.set(checked_options(retry::type_name, options)); }

private:
    [[gnu::noinline]] step consider_retry(call_context& call)
    {
        const auto options = options_.get();
        const std::int64_t failed = ++local(call)->failed_attempts;
        if (failed >= options->max_attempts.get() || !call.is_repeatable() || call.is_interrupted() ||
            !call.matches(options->when))
            return step::outward;

        const duration hint = call.failure().retry_after.value_or(duration::zero());
        if (hint > options->max_retry_after.get())
            return step::outward;
        const time_point next =
            later(call.now(), std::max(hint, delay_after(options->backoff, failed, call.random())));
        if (next == never || next > call.deadline() || !budget_.try_spend(call))
            return step::outward;

        call.report(event_kind::retry, call.code(), next - call.now());
        // Suspends even for no delay, so that instant failures cannot keep the thread from other work.
        call.suspend(next);
        call.discard_result();
        return step::wait;
    }

    retry_budget budget_;
    detail::replaceable<retry_options> options_;
};

} // namespace

retry::retry(const executor_arg& /*executor*/, const retry_options& options)
    : policy(std::make_shared<retry_stage>(options))
{
}

void retry::update(const retry_options& options) const
{
    only_stage<retry_stage>().update(options);
}

} // namespace breakwater
