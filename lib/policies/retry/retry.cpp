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
        return call.kind() == ending::failure || call.kind() == ending::rejection ? consider_retry(call)
                                                                                  : step::outward;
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
        if (attempts > 1 && !options->when_rejected)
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
        if (failed >= options->max_attempts.get() || !is_worth_retrying(call, *options))
            return step::outward;
        call.note_retrying();
        const time_point next = next_attempt_at(call, *options, failed);
        if (next == never || next > call.deadline() ||
            (call.kind() == ending::failure && !budget_.try_spend(call)))
            return step::outward;

        call.report(event_kind::retry, call.code(), next - call.now());
        // Suspends even for no delay, so that instant failures cannot keep the thread from other work.
        call.suspend(next);
        call.discard_result();
        return step::wait;
    }

    static bool is_worth_retrying(call_context& call, const retry_options& options)
    {
        if (call.kind() == ending::failure)
            return (call.is_repeatable() || call.was_unsent()) && !call.is_interrupted() &&
                   !call.failure().is_permanent && call.failure().advice == retry_advice::none &&
                   call.matches(options.when);
        // A call that has never reached the service can safely be made, even if it must not be repeated.
        return options.when_rejected && (call.is_repeatable() || call.attempts() == 0 || call.was_unsent()) &&
               !call.is_interrupted() && options.when_rejected(call.failure());
    }

    /// `never` if the hint is too long to wait for.
    static time_point next_attempt_at(call_context& call, const retry_options& options, std::int64_t failed)
    {
        const duration hint =
            std::max(call.failure().retry_after.value_or(duration::zero()), duration::zero());
        if (hint > options.max_retry_after.get())
            return never;
        const double chance = call.random();
        const time_point earliest = later(call.now(), hint);
        // Callers who were given the same hint must not all come back at once. Jitter adds to it, within the
        // deadline.
        const double jitter =
            std::visit([](const auto& schedule) { return schedule.jitter; }, options.backoff);
        const duration spread = std::clamp(call.deadline() - earliest, duration::zero(), hint) / 2;
        return std::max(later(earliest, time_span(spread * (jitter * chance)).get()),
                        later(call.now(), delay_after(options.backoff, failed, chance)));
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
