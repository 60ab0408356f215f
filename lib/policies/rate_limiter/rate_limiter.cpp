#include "policies/common/bounds.hpp"
#include "policies/common/time_needed.hpp"
#include "support/code_of.hpp"
#include "support/live_setting.hpp"
#include "support/option_check.hpp"
#include "support/ranked_queue.hpp"
#include "token_supply.hpp"

#include <breakwater/context_handle.hpp>
#include <breakwater/rate_limiter.hpp>

#include <mutex>

namespace breakwater {
namespace {

struct limiter_settings {
    explicit limiter_settings(const rate_limiter_options& options)
        : limit(options.limit.get()),
          per(options.per.get()),
          burst(options.burst.value_or(options.limit).get()),
          max_wait(options.max_wait.get()),
          max_queued(options.max_queued.get())
    {
    }

    bool has_queue() const noexcept { return max_wait != duration::zero() && max_queued != 0; }

    std::int64_t limit;
    duration per;
    std::int64_t burst;
    duration max_wait;
    std::int64_t max_queued;
};

class limiter_stage;

/// A call that waits for tokens. The first in the queue waits for its tokens, and wakes the next as it
/// leaves. The others wake only to see whether the first is stalled.
struct token_waiter : detail::queue_entry {
    static constexpr bool ends_with_call = true;

    token_waiter(limiter_stage& in, call_context& call, time_point until)
        : queue_entry{{}, call.priority(), call.now(), call.cost()}, owner(in), gives_up_at(until)
    {
    }

    token_waiter(const token_waiter&) = delete;
    token_waiter& operator=(const token_waiter&) = delete;
    ~token_waiter();

    limiter_stage& owner;
    time_point gives_up_at;
    waker on_turn;
    bool is_admitted = false;
};

class limiter_stage final : public stateful_stage<token_waiter>, public detail::quota_holder {
public:
    limiter_stage(const asio::any_io_executor& executor, const rate_limiter_options& options)
        : stateful_stage(options.name),
          clock_(executor),
          settings_(options),
          tokens_(settings_.limit, settings_.per, settings_.burst),
          has_queue_(settings_.has_queue())
    {
    }

    step enter(call_context& call) override
    {
        const std::int64_t cost = call.cost();
        const time_point now = call.now();
        if (has_queue_)
            needed_.watch(call);
        std::unique_lock lock(lock_);
        if (cost == 0)
            return step::inward;
        pass_over_stalled(nullptr, now);
        const std::int64_t ahead = queue_.empty() ? 0 : queue_.cost_ahead_of(call.priority());
        const time_point ready = cost <= settings_.burst ? tokens_.ready_at(cost, now, ahead) : never;
        if (ahead == 0 && ready <= now) {
            tokens_.take(cost, now, now);
            return step::inward;
        }
        const bool awaits_lease = is_worth_a_lease(ahead + cost, now);
        const time_point gives_up_at =
            later(now, std::max(settings_.max_wait, awaits_lease ? peers()->longest_lease() : duration()));
        if (ready > gives_up_at || !(settings_.has_queue() || awaits_lease) ||
            std::max(ready, now) >= needed_.latest_start(call) || !make_room(call.priority(), now)) {
            lock.unlock();
            return call.reject(detail::code_of<errc::rate_limited>(), std::max(ready, now));
        }
        token_waiter& waiting = emplace_local(call, *this, call, gives_up_at);
        join_queue(waiting, now);
        return wait_for_turn(call, waiting, ready);
    }

    step resume(call_context& call) override
    {
        token_waiter& waiting = *local(call);
        const time_point now = call.now();
        const bool has_time = now < needed_.latest_start(call);
        std::unique_lock lock(lock_);
        if (waiting.gives_up_at == displaced) {
            const time_point worth_retrying =
                tokens_.ready_at(waiting.cost, now, queue_.cost_ahead_of(waiting.rank));
            lock.unlock();
            return call.reject(detail::code_of<errc::rate_limited>(), std::max(worth_retrying, now));
        }
        if (!waiting.is_linked()) // it was passed over, and takes its place again
            join_queue(waiting, now);
        pass_over_stalled(&waiting, now);
        const time_point ready =
            waiting.cost <= settings_.burst ? tokens_.ready_at(waiting.cost, now) : never;
        if (&queue_.front() == &waiting && ready <= now && has_time) {
            // As of when they were due, so that late timers do not lower the rate.
            tokens_.take(waiting.cost, std::max(waiting.since, now - max_catch_up), now);
            leave_queue(waiting, now);
            waiting.is_admitted = true;
            return step::inward;
        }
        // One that waits only for a lease gives up as soon as the store has said no.
        const bool is_refused_lease = tokens_.leased() && !tokens_.leased()->is_alone(now) &&
                                      !is_worth_a_lease(waiting.cost, now) &&
                                      ready > later(waiting.since, settings_.max_wait);
        if (now < waiting.gives_up_at && ready != never && has_time && !is_refused_lease)
            return wait_for_turn(call, waiting, later(std::max(ready, now), (now - waiting.since) / 4));
        lock.unlock();
        return call.reject(detail::code_of<errc::rate_limited>(), std::max(ready, now));
    }

    step leave(call_context& call) override
    {
        if (has_queue_)
            needed_.learn_from(call);
        return step::outward;
    }

    void describe(stage_info& info) const override
    {
        const std::lock_guard lock(lock_);
        info.kind = "rate_limiter";
        info.settings = std::to_string(settings_.limit) + " per " + detail::to_text(settings_.per) +
                        ", burst " + std::to_string(settings_.burst);
        info.queued = queue_.size();
        if (peers())
            info.reaches_fleet = peers()->is_connected();
    }

    void bound(call_bounds& bounds) const override
    {
        const std::lock_guard lock(lock_);
        bounds.longest =
            detail::plus(bounds.longest, settings_.max_queued > 0 ? settings_.max_wait : duration());
        bounds.can_be_rejected = true;
    }

    bool is_at_rest() override
    {
        const std::lock_guard lock(lock_);
        return tokens_.is_at_rest(clock_.now());
    }

    void update(const limiter_settings& next)
    {
        const std::lock_guard lock(lock_);
        tokens_.update(next.limit, next.per, next.burst, clock_.now());
        settings_ = next;
        has_queue_ = next.has_queue();
        wake_first();
    }

    subscription subscribe(const std::function<void(const event&)>& listener) override
    {
        return peers() ? peers()->subscribe(listener) : subscription();
    }

    static void join(const std::shared_ptr<limiter_stage>& self, detail::fleet_link& fleet)
    {
        const auto peers = fleet.join(self->name(), self);
        const limiter_settings& own = self->settings_;
        self->tokens_.join(std::make_unique<detail::leased_tokens>(peers, own.limit, own.per, own.burst));
        fleet.start(peers);
    }

    account begin_lease(duration speaks_within) override
    {
        const std::lock_guard lock(lock_);
        return tokens_.leased()->begin_lease(clock_.now(), speaks_within, queued_cost());
    }

    void end_lease(const lease& given) override
    {
        const std::lock_guard lock(lock_);
        first_since_ = clock_.now();
        tokens_.leased()->end_lease(given, first_since_, queued_cost());
        wake_first();
    }

    void carry_on_alone() override
    {
        const std::lock_guard lock(lock_);
        tokens_.leased()->carry_on_alone(clock_.now());
        wake_first();
    }

    std::int64_t give_up_holding() override
    {
        const std::lock_guard lock(lock_);
        return tokens_.leased()->give_up_holding();
    }

    void withdraw(token_waiter& waiting)
    {
        const std::lock_guard lock(lock_);
        if (waiting.is_linked())
            leave_queue(waiting, clock_.now());
    }

private:
    // Past this, time lost to a stall is not made up for with a rush.
    static constexpr duration max_catch_up = std::chrono::milliseconds(10);

    // A first waiter that leaves its tokens untaken for this long is on a context that is stalled.
    static constexpr duration stall = std::chrono::milliseconds(20);

    // The `gives_up_at` of a waiter that has given way to a higher priority.
    static constexpr time_point displaced = time_point::min();

    detail::quota_peers* peers() const noexcept
    {
        return tokens_.leased() ? &tokens_.leased()->peers() : nullptr;
    }
    std::int64_t queued_cost() const noexcept { return queue_.cost_ahead_of(priority::low); }

    bool is_worth_a_lease(std::int64_t needed, time_point now) const noexcept
    {
        return tokens_.leased() && tokens_.leased()->is_worth_a_lease(needed, now);
    }

    /// False if the queue is full, and nobody in it has a priority below `rank`.
    bool make_room(priority rank, time_point now)
    {
        if (queue_.size() < settings_.max_queued || (!settings_.has_queue() && peers()))
            return true;
        token_waiter* const lowest = queue_.giving_way_to(rank);
        if (lowest) {
            leave_queue(*lowest, now);
            lowest->gives_up_at = displaced;
            lowest->on_turn.wake();
        }
        return lowest != nullptr;
    }

    step wait_for_turn(call_context& call, token_waiter& waiting, time_point expected_turn)
    {
        const time_point wake_at = &queue_.front() == &waiting
                                       ? tokens_.ready_at(waiting.cost, call.now())
                                       : later(std::max(expected_turn, call.now()), stall);
        waiting.on_turn = call.suspend(std::min(wake_at, waiting.gives_up_at));
        return step::wait;
    }

    /// Puts stalled waiters out of the queue, up to `asking`. They join it again when their context runs.
    void pass_over_stalled(const token_waiter* asking, time_point now)
    {
        while (!queue_.empty() && &queue_.front() != asking &&
               now >= later(std::max({tokens_.ready_at(queue_.front().cost, now), first_since_,
                                      queue_.front().since}),
                            stall)) {
            queue_.front().on_turn.wake();
            leave_queue(queue_.front(), first_since_);
        }
    }

    void join_queue(token_waiter& waiting, time_point now)
    {
        queue_.insert(waiting);
        first_since_ = &queue_.front() == &waiting ? now : first_since_;
    }

    void leave_queue(token_waiter& waiting, time_point now)
    {
        const bool was_first = &queue_.front() == &waiting;
        queue_.erase(waiting);
        if (was_first) {
            first_since_ = now;
            wake_first();
        }
    }

    void wake_first()
    {
        if (!queue_.empty())
            queue_.front().on_turn.wake();
    }

    context_handle clock_;
    mutable std::mutex lock_;
    limiter_settings settings_;
    detail::token_supply tokens_;
    detail::ranked_queue<token_waiter> queue_;
    time_point first_since_; // when the queue last had a new first waiter
    detail::live<bool> has_queue_;
    detail::time_needed needed_;
};

token_waiter::~token_waiter()
{
    if (!is_admitted)
        owner.withdraw(*this);
}

std::shared_ptr<stage> make_limiter(const asio::any_io_executor& executor,
                                    const rate_limiter_options& options)
{
    auto made = std::make_shared<limiter_stage>(executor, checked_options("rate_limiter", options));
    if (options.fleet.link)
        limiter_stage::join(made, *options.fleet.link);
    return made;
}

} // namespace

rate_limiter::rate_limiter(const executor_arg& executor, const rate_limiter_options& options)
    : policy(make_limiter(executor.get(), options))
{
}

void rate_limiter::update(const rate_limiter_options& options) const
{
    only_stage<limiter_stage>().update(limiter_settings(checked_options("rate_limiter", options)));
}

void list_options(option_visitor& visitor, rate_limiter_options& options)
{
    visitor.visit("limit", options.limit, 1, most_counted);
    visitor.visit("per", options.per, sign::positive);
    visitor.if_set("burst", options.burst, options.limit,
                   [&](count& burst) { visitor.visit("burst", burst, 1, most_counted); });
    const double fills = static_cast<double>(options.burst.value_or(options.limit).get()) /
                         static_cast<double>(options.limit.get());
    if (options.per.get() * fills > std::chrono::years(50))
        visitor.refuse_value("per", detail::to_text(options.per.get()),
                             "short enough for burst tokens to come within 50 years");
    visitor.visit("max_wait", options.max_wait, sign::not_negative);
    visitor.visit("max_queued", options.max_queued, 0, most_counted);
    visitor.visit("name", options.name);
    visitor.visit("fleet", options.fleet);
}

} // namespace breakwater
