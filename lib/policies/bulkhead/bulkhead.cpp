#include "adaptive_limiter.hpp"
#include "permit_pool.hpp"
#include "policies/common/bounds.hpp"
#include "policies/common/time_needed.hpp"
#include "support/code_of.hpp"
#include "support/live_setting.hpp"

#include <breakwater/bulkhead.hpp>
#include <breakwater/option_visitor.hpp>

#include <optional>

namespace breakwater {
namespace {

using detail::adaptive_limiter;
using detail::cohort;
using detail::permit_pool;

// For a bulkhead that has a `max_wait` and no `max_queued`.
constexpr std::int64_t default_queue = 1024;

/// One call's permit, or its place in the queue. Whichever it has goes back with it.
struct permit {
    enum class state : unsigned char { none, held, lent };

    struct queued_call : permit_pool::place, pooled_object {
        time_point gives_up_at;
    };

    explicit permit(permit_pool& from) noexcept : pool(from) {}
    permit(const permit&) = delete;
    permit& operator=(const permit&) = delete;

    ~permit()
    {
        if (status.load(std::memory_order_relaxed) != state::none) [[likely]]
            pool.release();
        else if (lender)
            lender->status = state::held;
        else if (waiting)
            pool.withdraw(*waiting);
    }

    permit_pool& pool;
    std::unique_ptr<queued_call> waiting;
    permit* lender = nullptr; ///< The call around this one, whose permit this one is using.
    std::uint32_t cohort_number = adaptive_limiter::not_sampled;
    std::atomic<state> status = state::none;
};

/// Whether the service has said that it has too much to do.
bool is_throttling(const failure& why) noexcept
{
    const bool is_http = why.code.category() == http::status_category();
    constexpr int resource_exhausted = 8;
    return why.retry_after || why.code == grpc::to_error_code(resource_exhausted) ||
           (is_http && (why.code.value() == 429 || why.code.value() == 503));
}

class bulkhead_stage final : public stateful_stage<permit> {
public:
    explicit bulkhead_stage(const bulkhead_options& options) : stateful_stage(options.name)
    {
        update(options);
    }

    step enter(call_context& call) override
    {
        if (adaptive_.is_on())
            adaptive_.review_if_due(call);
        permit& own = emplace_local(call, permits_);
        return permits_.try_acquire() ? admit(call, own) : when_full(call, own);
    }

    step resume(call_context& call) override
    {
        permit& own = *local(call);
        if (!permits_.collect(*own.waiting))
            return call.now() < own.waiting->gives_up_at ? wait(call, own) : refuse(call);
        own.status = permit::state::held;
        return call.now() < needed_.latest_start(call) ? admit(call, own) : refuse(call);
    }

    step leave(call_context& call) override
    {
        if (measures_latency_) [[unlikely]]
            learn_from(call);
        return step::outward;
    }

    void describe(stage_info& info) const override
    {
        info.kind = bulkhead::type_name;
        info.limit = permits_.limit();
        info.in_use = permits_.running();
        info.queued = permits_.queued();
        info.settings = (adaptive_.is_on() ? "adaptive, now " : "") + std::to_string(*info.limit) +
                        " at once, queue of " + std::to_string(permits_.max_queued());
    }

    void bound(call_bounds& bounds) const override
    {
        // A waiter has its permit when those before it, a limit's worth at a time, have taken the longest.
        const std::int64_t at_once = adaptive_.is_on() ? 1 : permits_.limit();
        const duration until_served =
            detail::times((permits_.max_queued() + at_once - 1) / at_once, bounds.longest);
        bounds.longest = detail::plus(bounds.longest, std::min(until_served, max_wait_.get()));
        bounds.can_be_rejected = true;
    }

    bool is_at_rest() override { return permits_.running() == 0; }

    const permit_pool& permits() const noexcept { return permits_; }

    void update(const bulkhead_options& options)
    {
        checked_options(bulkhead::type_name, options);
        const duration max_wait = options.max_wait.get();
        const bool asks_to_wait = max_wait != forever && max_wait != duration::zero();
        max_wait_ = max_wait;
        permits_.set_max_queued(options.max_queued.value_or(asks_to_wait ? default_queue : 0).get());
        measures_latency_ = options.adaptive || permits_.max_queued() != 0;
        std::optional<detail::limit_finder::rules> rules;
        if (const auto& given = options.adaptive)
            rules = {given->min.get(), given->initial.get(), options.max_concurrent.get(), given->tolerance};
        adaptive_.update(rules, options.max_concurrent.get());
    }

private:
    static step refuse(call_context& call) { return call.reject(detail::code_of<errc::bulkhead_full>()); }

    static const void* context_of(const call_context& call)
    {
        return &asio::query(call.get_executor(), asio::execution::context);
    }

    step admit(call_context& call, permit& own)
    {
        own.status.store(permit::state::held, std::memory_order_relaxed);
        if (measures_latency_) [[unlikely]] {
            needed_.watch(call);
            if (adaptive_.is_on())
                own.cohort_number = adaptive_.note_admission(call);
        }
        return step::inward;
    }

    [[gnu::noinline]] step when_full(call_context& call, permit& own)
    {
        while (adaptive_.is_on() && adaptive_.try_raise())
            if (permits_.try_acquire())
                return admit(call, own);

        // A call that waited for the permit of the call around it would wait for ever.
        own.lender = find_local(call, [this](permit& outer) {
            auto held = permit::state::held;
            return &outer.pool == &permits_ &&
                   outer.status.compare_exchange_strong(held, permit::state::lent);
        });
        if (own.lender)
            return step::inward;

        if (permits_.max_queued() == 0 || max_wait_.get() == duration::zero())
            return refuse(call);
        const time_point latest_start = needed_.latest_start(call);
        if (latest_start != never && expected_turn(call) >= latest_start) {
            permits_.pass_over_stalled(context_of(call), call.now());
            return refuse(call);
        }
        own.waiting = std::make_unique<permit::queued_call>();
        own.waiting->context = context_of(call);
        own.waiting->rank = call.priority();
        own.waiting->since = call.now();
        own.waiting->gives_up_at = std::min(later(call.now(), max_wait_), latest_start);
        return wait(call, own);
    }

    time_point expected_turn(call_context& call)
    {
        const std::int64_t ahead = permits_.queued_ahead_of(call.priority());
        return later(call.now(), detail::times(ahead + 1, needed_.mean() / permits_.limit()));
    }

    step wait(call_context& call, permit& own)
    {
        permit::queued_call& place = *own.waiting;
        // A call that has waited for long looks for a stalled context less often.
        const time_point look_again =
            later(permits_.pass_over_stalled(place.context, call.now()), (call.now() - place.since) / 8);
        return permits_.wait(place, call.suspend(std::min(place.gives_up_at, look_again))) ? step::wait
                                                                                           : refuse(call);
    }

    [[gnu::noinline]] void learn_from(call_context& call)
    {
        if (const std::uint32_t number = local(call)->cohort_number;
            number != adaptive_limiter::not_sampled) {
            const duration took =
                call.cut_off() ? call.cut_off()->service_time : call.service_time().value_or(duration());
            adaptive_.record(number, fate_of(call), took, call.now());
        }
        needed_.learn_from(call);
    }

    static cohort::fate fate_of(call_context& call)
    {
        const cut_off* const attempt = call.cut_off();
        if (call.kind() == ending::success)
            return call.service_time() && !(attempt && attempt->loop_was_stalled) ? cohort::fate::served
                                                                                  : cohort::fate::unknown;
        if (attempt)
            return attempt->loop_was_stalled || attempt->by == cut_off::reason::hedge ? cohort::fate::unknown
                                                                                      : cohort::fate::lost;
        // A quick error says nothing about load.
        return call.kind() == ending::failure && is_throttling(call.failure()) ? cohort::fate::throttled
                                                                               : cohort::fate::unknown;
    }

    permit_pool permits_;
    detail::live<bool> measures_latency_;
    detail::live<duration> max_wait_;
    adaptive_limiter adaptive_{permits_};
    detail::time_needed needed_;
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
    visitor.if_set("max_queued", options.max_queued, count(0),
                   [&](count& places) { visitor.visit("max_queued", places, 0, most_counted); });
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
