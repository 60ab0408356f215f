#include "bounds.hpp"
#include "budget_account.hpp"
#include "call/branch_group.hpp"
#include "latency_quantile.hpp"
#include "option_check.hpp"
#include "runtime/runtime.hpp"

#include <breakwater/hedge.hpp>

#include <algorithm>
#include <vector>

namespace breakwater {
namespace {

using detail::walk;

constexpr detail::option_check hedge_check("hedge");

/// The attempts of one call, and the best ending among them so far.
class race {
public:
    explicit race(walk& call) : call_(call), group_(call) {}

    detail::branch_group& group() noexcept { return group_; }
    std::int64_t started() const noexcept { return std::ssize(runners_); }

    void start()
    {
        auto work = call_.work().fork(false);
        walk::handle branch = call_.branch(*work);
        runners_.push_back({std::move(work), std::move(branch)});
        group_.start(*runners_.back().branch);
    }

    /// A success beats a failure, which beats a rejection. Of failures the latest counts, until one is final.
    void consider(walk& finished, bool is_final)
    {
        const bool is_moot = best_ && best_->kind() != ending::success && call_.is_cancelled();
        if (!best_ || is_moot || finished.kind() < best_->kind() ||
            (finished.kind() == best_->kind() && !is_over_))
            best_ = &finished;
        if (is_final)
            call_off();
    }

    void call_off()
    {
        if (!std::exchange(is_over_, true))
            for (const runner& each : runners_)
                each.branch->dismiss();
    }

    bool is_over() const noexcept { return is_over_; }

    bool are_repeatable() const noexcept
    {
        return std::ranges::all_of(runners_, [](const runner& each) { return each.branch->is_repeatable(); });
    }

    void conclude()
    {
        group_.report_to_parent();
        call_.adopt(*best_);
    }

private:
    struct runner {
        std::unique_ptr<detail::job> work;
        walk::handle branch;
    };

    walk& call_;
    std::vector<runner> runners_;
    detail::branch_group group_;
    walk* best_ = nullptr;
    bool is_over_ = false;
};

class hedge_stage final : public stage {
public:
    explicit hedge_stage(hedge_options options)
        : stage("hedge"),
          after_(hedge_check.not_negative("after", options.after)),
          max_attempts_(hedge_check.in_range("max_attempts", options.max_attempts, 1, 100)),
          when_(std::move(options.when)),
          budget_(options.budget)
    {
        if (options.quantile)
            measured_ = std::make_unique<detail::latency_quantile>(
                hedge_check.in_range("quantile", *options.quantile, 0.5, 0.999), after_);
    }

    step enter(call_context& call) override
    {
        return call.is_repeatable() && max_attempts_ > 1 ? walk::of(call).fork(run(walk::of(call)))
                                                         : step::inward;
    }

    void describe(stage_info& info) const override
    {
        info.kind = "hedge";
        info.settings = std::to_string(max_attempts_) + " attempts, after " + detail::to_text(delay());
    }

    void bound(call_bounds& bounds) const override
    {
        // A failure starts the next attempt at once, so no start is further from the last than an attempt is
        // long.
        const duration gap = measured_ ? bounds.longest : std::min(after_, bounds.longest);
        bounds.longest = detail::plus(detail::times(max_attempts_ - 1, gap), bounds.longest);
        bounds.calls = detail::times(max_attempts_, bounds.calls);
    }

private:
    duration delay() const noexcept { return measured_ ? measured_->get() : after_; }

    asio::awaitable<void> run(walk& call)
    {
        co_await asio::this_coro::throw_if_cancelled(false);
        const detail::context_clock& clock = call.runtime().clock();
        const time_point began = call.now();
        race attempts(call);
        attempts.start();

        // Whatever is thrown, the branches must end before this frame does.
        std::exception_ptr thrown;
        for (time_point next_at = later(began, delay()); attempts.group().running() != 0;) {
            walk* finished = co_await attempts.group().next(next_at);
            try {
                const time_point now = clock.now();
                if (finished)
                    next_at = judge(call, attempts, *finished, now - began) ? now : never;
                if (next_at <= now)
                    next_at = try_another(call, attempts, now);
            } catch (...) {
                thrown = std::current_exception();
                next_at = never;
                attempts.call_off();
            }
        }
        if (thrown)
            std::rethrow_exception(thrown);
        attempts.conclude();
    }

    /// Whether this ending calls for another attempt.
    bool judge(walk& call, race& attempts, walk& finished, duration took)
    {
        const ending kind = finished.kind();
        if (kind == ending::success || kind == ending::failure)
            budget_.earn(call);
        if (kind == ending::success && measured_ && !attempts.is_over())
            measured_->record(took);
        const bool goes_on = kind == ending::failure && !attempts.is_over() && finished.matches(when_);
        attempts.consider(finished, kind != ending::rejection && !goes_on);
        return goes_on;
    }

    /// Returns when to try again.
    time_point try_another(walk& call, race& attempts, time_point now) const
    {
        const bool is_wanted =
            attempts.started() < max_attempts_ && !call.is_cancelled() && attempts.are_repeatable();
        // With nothing measured, all that is known of an attempt is that it takes some time.
        const bool has_time = later(now, measured_ ? measured_->median() : duration()) < call.deadline();
        if (!is_wanted || !has_time || !budget_.try_spend(call, now))
            return never;
        call.report(event_kind::hedge);
        attempts.start();
        return attempts.started() < max_attempts_ ? later(now, delay()) : never;
    }

    duration after_;
    std::int64_t max_attempts_;
    failure_predicate when_;
    detail::budget_user budget_;
    std::unique_ptr<detail::latency_quantile> measured_;
};

} // namespace

hedge::hedge(const executor_arg& /*executor*/, hedge_options options)
    : policy(std::make_shared<hedge_stage>(std::move(options)))
{
}

} // namespace breakwater
