#include "bounds.hpp"
#include "budget_account.hpp"
#include "call/branch_group.hpp"
#include "latency_quantile.hpp"
#include "option_list.hpp"
#include "support/live_setting.hpp"

#include <breakwater/hedge.hpp>

#include <boost/container/small_vector.hpp>

#include <algorithm>

namespace breakwater {
namespace {

using detail::forking;
using detail::walk;

/// The attempts of one call, and the best ending among them so far.
class race {
public:
    race(walk& call, asio::cancellation_state state) : call_(call), group_(call, state) {}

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
        if (!best_ || finished.kind() < best_->kind() || (finished.kind() == best_->kind() && !is_over_))
            best_ = &finished;
        if (finished.kind() == ending::failure)
            call_.inherit_cause(finished);
        if (is_final)
            call_off();
    }

    void call_off()
    {
        if (!std::exchange(is_over_, true))
            for (const runner& each : runners_)
                forking::dismiss(*each.branch);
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

    forking call_;
    boost::container::small_vector<runner, 2> runners_;
    detail::branch_group group_;
    walk* best_ = nullptr;
    bool is_over_ = false;
};

/// One version of a hedge's options, and what it does with them.
class hedging {
public:
    hedging(const hedge_options& options, const hedging* earlier)
        : after_(options.after.get()),
          max_attempts_(options.max_attempts.get()),
          when_(options.when),
          budget_(options.budget)
    {
        if (!options.quantile)
            return;
        measured_ =
            earlier && earlier->measured_ ? earlier->measured_ : std::make_shared<detail::latency_quantile>();
        measured_->seek(*options.quantile);
    }

    std::int64_t max_attempts() const noexcept { return max_attempts_; }
    duration delay() const noexcept { return measured_ ? measured_->get().value_or(after_) : after_; }
    duration longest_delay() const noexcept { return measured_ ? forever : after_; }

    static asio::awaitable<void> run(walk& call, std::shared_ptr<const hedging> rules)
    {
        co_await asio::this_coro::throw_if_cancelled(false);
        const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
        const time_point began = call.now();
        race attempts(call, state);
        attempts.start();

        // Whatever is thrown, the branches must end before this frame does.
        std::exception_ptr thrown;
        for (time_point next_at = later(began, rules->delay()); attempts.group().running() != 0;) {
            if (!attempts.group().has_news())
                co_await attempts.group().wait(next_at);
            try {
                const time_point now = attempts.group().now();
                if (walk* finished = attempts.group().take())
                    next_at = rules->judge(call, attempts, *finished, now - began) ? now : never;
                if (next_at <= now)
                    next_at = rules->try_another(call, attempts, now);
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

private:
    /// Whether this ending calls for another attempt.
    bool judge(walk& call, race& attempts, walk& finished, duration took) const
    {
        const ending kind = finished.kind();
        budget_.earn(call, kind);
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
    std::shared_ptr<detail::latency_quantile> measured_;
};

class hedge_stage final : public stage {
public:
    explicit hedge_stage(const hedge_options& options) : stage(options.name) { update(options); }

    step enter(call_context& call) override
    {
        auto rules = rules_.get();
        if (!call.is_repeatable() || rules->max_attempts() == 1)
            return step::inward;
        return forking(call).run(hedging::run(walk::of(call), std::move(rules)));
    }

    void describe(stage_info& info) const override
    {
        const auto rules = rules_.get();
        info.kind = "hedge";
        info.settings =
            std::to_string(rules->max_attempts()) + " attempts, after " + detail::to_text(rules->delay());
    }

    void bound(call_bounds& bounds) const override
    {
        const auto rules = rules_.get();
        // A failure starts the next attempt at once, so no start is further from the last than an attempt is
        // long.
        const duration gap = std::min(rules->longest_delay(), bounds.longest);
        bounds.longest = detail::plus(detail::times(rules->max_attempts() - 1, gap), bounds.longest);
        bounds.calls = detail::times(rules->max_attempts(), bounds.calls);
    }

    void update(const hedge_options& options)
    {
        rules_.set({detail::checked("hedge", options), rules_.get().get()});
    }

private:
    detail::replaceable<hedging> rules_;
};

} // namespace

hedge::hedge(const executor_arg& /*executor*/, const hedge_options& options)
    : policy(std::make_shared<hedge_stage>(options))
{
}

void hedge::update(const hedge_options& options) const
{
    only_stage<hedge_stage>().update(options);
}

} // namespace breakwater
