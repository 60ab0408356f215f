#include "limit_finder.hpp"
#include "permit_pool.hpp"
#include "policies/common/bounds.hpp"
#include "support/code_of.hpp"
#include "support/live_setting.hpp"
#include "support/option_check.hpp"

#include <breakwater/bulkhead.hpp>

#include <mutex>
#include <optional>

namespace breakwater {
namespace {

using detail::limit_finder;
using detail::permit_pool;

struct permit {
    explicit permit(permit_pool& from) noexcept : claim(from) {}

    permit_pool::claim claim;
    time_point timed_from = never;
    std::int64_t running = 0;
};

class bulkhead_stage final : public stateful_stage<permit> {
public:
    explicit bulkhead_stage(const bulkhead_options& options) : stateful_stage(options.name)
    {
        update(options);
    }

    step enter(call_context& call) override
    {
        permit& own = emplace_local(call, permits_);
        return own.claim.has_permit() ? admit(call, own) : queue_or_refuse(call, own);
    }

    step resume(call_context& call) override
    {
        permit& own = *local(call);
        return own.claim.stop_waiting() ? admit(call, own)
                                        : call.reject(detail::code_of<errc::bulkhead_full>());
    }

    step leave(call_context& call) override
    {
        if (const permit& own = *local(call); own.timed_from != never)
            learn_from(call, own);
        return step::outward;
    }

    void describe(stage_info& info) const override
    {
        info.kind = "bulkhead";
        info.limit = permits_.limit();
        info.in_use = permits_.running();
        info.queued = permits_.queued();
        info.settings = (is_adaptive_ ? "adaptive, now " : "") + std::to_string(*info.limit) +
                        " at once, queue of " + std::to_string(permits_.max_queued());
    }

    void bound(call_bounds& bounds) const override
    {
        // A waiter has its permit when those before it, a limit's worth at a time, have taken the longest.
        const std::int64_t at_once = is_adaptive_ ? 1 : permits_.limit();
        const duration until_served =
            detail::times((permits_.max_queued() + at_once - 1) / at_once, bounds.longest);
        bounds.longest = detail::plus(bounds.longest, std::min(until_served, max_wait_.get()));
        bounds.can_be_rejected = true;
    }

    bool is_at_rest() override { return permits_.running() == 0; }

    const permit_pool& permits() const noexcept { return permits_; }

    void update(const bulkhead_options& options)
    {
        const bulkhead_options next = checked_options("bulkhead", options);
        const adaptive_limit given = next.adaptive.value_or(adaptive_limit());
        const limit_finder::rules rules{given.min.get(), given.initial.get(), next.max_concurrent.get(),
                                        given.tolerance};
        const std::lock_guard lock(finding_);
        if (!next.adaptive)
            finder_.reset();
        else if (finder_)
            finder_->update(rules);
        else
            finder_.emplace(rules);
        is_adaptive_ = finder_.has_value();
        max_wait_ = next.max_wait.get();
        permits_.set_max_queued(next.max_queued.get());
        permits_.resize(finder_ ? finder_->limit() : next.max_concurrent.get());
    }

private:
    [[gnu::noinline]] step queue_or_refuse(call_context& call, permit& own)
    {
        const bool may_wait =
            max_wait_.get() != duration::zero() && permits_.has_room_to_wait() && could_finish(call);
        if (may_wait && own.claim.wait(call.suspend(later(call.now(), max_wait_))))
            return step::wait;
        return call.reject(detail::code_of<errc::bulkhead_full>());
    }

    // Otherwise, under overload, every call would reach the head of the queue with too little time left.
    bool could_finish(call_context& call)
    {
        if (call.deadline() == never)
            return true;
        wants_timing_ = true;
        const duration usual = usual_time_;
        const duration until_served = detail::times(permits_.queued() + 1, usual / permits_.limit());
        return later(call.now(), detail::plus(until_served, usual)) <= call.deadline();
    }

    step admit(call_context& call, permit& own)
    {
        if (wants_timing_ || (is_adaptive_ && is_sampled())) {
            wants_timing_ = false;
            own.timed_from = call.now();
            own.running = permits_.running();
        }
        return step::inward;
    }

    // Threads may lose each other's counts, which does a sample no harm.
    bool is_sampled() noexcept
    {
        const std::uint32_t seen = calls_seen_;
        calls_seen_ = seen + 1;
        return (seen & sample_mask_) == 0;
    }

    [[gnu::noinline]] void learn_from(call_context& call, const permit& own)
    {
        // A quick failure says nothing about load, and a timeout says much.
        const bool has_timed_out = call.kind() == ending::failure && call.code() == errc::timed_out;
        if (call.kind() != ending::success && !has_timed_out)
            return;
        const time_point now = call.now();
        const std::lock_guard lock(finding_);
        if (!has_timed_out) {
            const duration usual = usual_time_;
            usual_time_ = usual + ((now - own.timed_from - usual) / (usual == duration::zero() ? 1 : 8));
        }
        if (!finder_ || !finder_->record(own.timed_from, now, own.running))
            return;
        permits_.resize(finder_->limit());
        // At high rates, timing a few calls is enough.
        const bool was_brief = now < later(std::exchange(round_ended_, now), std::chrono::milliseconds(1));
        sample_mask_ = was_brief ? std::min((sample_mask_ * 2) + 1, 63U) : sample_mask_ / 2;
    }

    permit_pool permits_;
    detail::live<duration> max_wait_;
    detail::live<duration> usual_time_; // of a good call; measured only while calls with deadlines queue
    detail::live<bool> wants_timing_;
    detail::live<bool> is_adaptive_;
    detail::live<std::uint32_t> sample_mask_;
    detail::live<std::uint32_t> calls_seen_;
    std::mutex finding_;
    std::optional<limit_finder> finder_;
    time_point round_ended_ = time_point::min();
};

} // namespace

bulkhead::bulkhead(const executor_arg& /*executor*/, const bulkhead_options& options)
    : policy(std::make_shared<bulkhead_stage>(options))
{
}

std::int64_t bulkhead::running() const noexcept
{
    return only_stage<bulkhead_stage>().permits().running();
}

std::int64_t bulkhead::queued() const noexcept
{
    return only_stage<bulkhead_stage>().permits().queued();
}

std::int64_t bulkhead::limit() const noexcept
{
    return only_stage<bulkhead_stage>().permits().limit();
}

void bulkhead::update(const bulkhead_options& options) const
{
    only_stage<bulkhead_stage>().update(options);
}

void list_options(option_visitor& visitor, bulkhead_options& options)
{
    visitor.visit("max_concurrent", options.max_concurrent, 1, most_counted);
    visitor.visit("max_queued", options.max_queued, 0, most_counted);
    visitor.visit("max_wait", options.max_wait, sign::not_negative);
    visitor.visit("name", options.name);
    visitor.optional_group("adaptive", options.adaptive, [&](adaptive_limit& adaptive) {
        visitor.visit("min", adaptive.min, 1, most_counted);
        visitor.visit("initial", adaptive.initial, 1, most_counted);
        visitor.at_most("min", adaptive.min, "adaptive.initial", adaptive.initial);
        visitor.at_most("initial", adaptive.initial, "max_concurrent", options.max_concurrent);
        visitor.visit("tolerance", adaptive.tolerance, 1.25, 100);
    });
}

} // namespace breakwater
