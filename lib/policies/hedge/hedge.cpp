#include "latency_quantile.hpp"
#include "policies/common/bounds.hpp"
#include "support/duration_text.hpp"
#include "support/live_setting.hpp"

#include <breakwater/hedge.hpp>
#include <breakwater/option_visitor.hpp>
#include <breakwater/task_group.hpp>

#include <algorithm>

namespace breakwater {
namespace {

/// One version of a hedge's options.
struct hedge_rules {
    hedge_rules(const hedge_options& options, const hedge_rules* earlier)
        : after(options.after.get()),
          max_attempts(options.max_attempts.get()),
          when(options.when),
          budget(options.budget ? *options.budget
                 : earlier      ? earlier->budget
                                : retry_budget())
    {
        if (!options.quantile)
            return;
        measured =
            earlier && earlier->measured ? earlier->measured : std::make_shared<detail::latency_quantile>();
        measured->seek(*options.quantile);
    }

    duration delay() const noexcept { return measured ? measured->get().value_or(after) : after; }

    duration after;
    std::int64_t max_attempts;
    failure_predicate when;
    retry_budget budget;
    std::shared_ptr<detail::latency_quantile> measured;
};

/// The attempts of one call, and the best ending among them so far.
class race {
public:
    static constexpr bool ends_with_call = true;

    race(call_context& call, std::shared_ptr<const hedge_rules> rules)
        : rules_(std::move(rules)),
          claim_(rules_->budget),
          began_(call.now()),
          next_at_(later(began_, rules_->delay()))
    {
    }

    time_point next_at() const noexcept { return next_at_; }

    step advance(call_context& call)
    {
        const task_group attempts(call);
        while (call_context* const ended = attempts.next_ended())
            judge(call, *ended);
        if (next_at_ != never && next_at_ <= call.now())
            try_another(call);
        if (attempts.pending() != 0) // even with a winner, because the losers may refer to the caller's frame
            return attempts.join(next_at_);
        attempts.adopt(*best_);
        return step::outward;
    }

private:
    enum class state : unsigned char { open, no_more_attempts, decided };

    /// Endings, from the best to the worst.
    enum class standing : unsigned char {
        success,
        misuse,
        permanent_failure,
        failure,
        duplicate,
        rejection,
        cancellation
    };

    static standing standing_of(call_context& ended)
    {
        switch (ended.kind()) {
        case ending::success:
            return standing::success;
        case ending::failure:
            if (ended.failure().is_duplicate)
                return standing::duplicate;
            return ended.failure().is_permanent ? standing::permanent_failure : standing::failure;
        case ending::rejection:
            return standing::rejection;
        case ending::cancellation:
            return standing::cancellation;
        default:
            return standing::misuse;
        }
    }

    void judge(call_context& call, call_context& ended)
    {
        const ending kind = ended.kind();
        claim_.earn(call, kind);
        if (kind == ending::success && rules_->measured && state_ != state::decided)
            rules_->measured->record(call.now() - began_);
        const standing rank = standing_of(ended);
        // Of failures the latest counts, until one is final.
        if (!best_ || rank < best_rank_ || (rank == best_rank_ && state_ != state::decided)) {
            best_ = &ended;
            best_rank_ = rank;
        }
        // Any ending stops the timer. Only a failure that is worth repeating starts another attempt.
        next_at_ = never;
        if (state_ == state::decided || rank == standing::duplicate || rank == standing::rejection)
            return;
        if (rank == standing::success) {
            state_ = state::decided;
            task_group(call).cancel_losers();
        } else if (rank == standing::permanent_failure ||
                   (kind == ending::failure && (ended.failure().retry_after > duration::zero() ||
                                                ended.failure().advice != retry_advice::none))) {
            // The service has said no, or not now. An attempt that is running may still succeed.
            state_ = state::no_more_attempts;
        } else if (kind != ending::failure || !ended.matches(rules_->when)) {
            state_ = state::decided;
            task_group(call).cancel();
        } else if (state_ == state::open) {
            next_at_ = call.now();
        }
    }

    void try_another(call_context& call)
    {
        const task_group attempts(call);
        next_at_ = never;
        // With nothing measured, all that is known of an attempt is that it takes some time.
        const duration takes = rules_->measured ? rules_->measured->median() : duration();
        using enum retry_budget::funds;
        const auto funds = attempts.pending() == 0 ? saved_or_borrowed : saved;
        if (attempts.spawned() >= rules_->max_attempts || call.is_interrupted() || !call.is_repeatable())
            return;
        call.note_retrying();
        if (later(call.now(), takes) >= call.deadline() || !rules_->budget.try_spend(call, funds))
            return;
        call.report(event_kind::hedge);
        attempts.spawn();
        if (attempts.spawned() < rules_->max_attempts)
            next_at_ = later(call.now(), rules_->delay());
    }

    std::shared_ptr<const hedge_rules> rules_;
    retry_budget::claim claim_;
    time_point began_;
    time_point next_at_;
    call_context* best_ = nullptr;
    standing best_rank_ = standing::cancellation;
    state state_ = state::open;
};

class hedge_stage final : public stateful_stage<race> {
public:
    explicit hedge_stage(const hedge_options& options) : stateful_stage(options.name, enter_only)
    {
        update(options);
    }

    step enter(call_context& call) override
    {
        auto rules = rules_.get();
        if (!call.is_repeatable() || rules->max_attempts == 1)
            return step::inward;
        task_group(call).spawn();
        return task_group(call).join(emplace_local(call, call, std::move(rules)).next_at());
    }

    step resume(call_context& call) override { return local(call)->advance(call); }

    void describe(stage_info& info) const override
    {
        const auto rules = rules_.get();
        info.kind = hedge::type_name;
        info.settings =
            std::to_string(rules->max_attempts) + " attempts, after " + detail::to_text(rules->delay());
    }

    void bound(call_bounds& bounds) const override
    {
        const auto rules = rules_.get();
        // A failure starts the next attempt at once, so no start is further from the last than an attempt is
        // long.
        const duration gap = std::min(rules->measured ? forever : rules->after, bounds.longest);
        bounds.longest = detail::plus(detail::times(rules->max_attempts - 1, gap), bounds.longest);
        bounds.calls = detail::times(rules->max_attempts, bounds.calls);
    }

    void update(const hedge_options& options)
    {
        rules_.set({checked_options(hedge::type_name, options), rules_.get().get()});
    }

private:
    detail::replaceable<hedge_rules> rules_;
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

void list_options(option_visitor& visitor, hedge_options& options)
{
    visitor.visit("after", options.after, sign::not_negative);
    visitor.visit("max_attempts", options.max_attempts, 1, 100);
    visitor.if_set("quantile", options.quantile, 0.95,
                   [&](double& quantile) { visitor.visit("quantile", quantile, 0.5, 0.999); });
    visitor.visit("when", options.when);
    visitor.visit("budget", options.budget);
    visitor.visit("name", options.name);
}

} // namespace breakwater
