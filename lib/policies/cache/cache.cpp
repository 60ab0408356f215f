#include "flight.hpp"
#include "outage.hpp"
#include "support/duration_text.hpp"
#include "support/live_setting.hpp"
#include "support/lru_table.hpp"

#include <breakwater/cache.hpp>
#include <breakwater/context_handle.hpp>
#include <breakwater/latency_profile.hpp>
#include <breakwater/option_visitor.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <mutex>
#include <vector>

namespace breakwater::detail {
namespace {

// A shorter delay is more likely our own scheduling than a stuck load.
constexpr duration shortest_reliable_time = std::chrono::milliseconds(20);

struct cached {
    erased_value value;
    time_point fresh_until;
};

class cache_stage;

struct cache_miss : flight_member {
    static constexpr bool ends_with_call = true;

    cache_miss(cache_stage& in, std::string_view wanted) noexcept : owner(in), key(wanted) {}
    cache_miss(const cache_miss&) = delete;
    cache_miss& operator=(const cache_miss&) = delete;
    ~cache_miss();

    cache_stage& owner;
    std::string_view key;
    std::shared_ptr<flight> shared; // null for a call that loads for itself alone
};

struct key_hash : std::hash<std::string_view> {
    using is_transparent = void;
};

class cache_stage final : public stateful_stage<cache_miss> {
public:
    cache_stage(const executor_arg& executor, const cache_options& options, cached_type type)
        : stateful_stage(options.name), home_(executor), type_(type)
    {
        update(options);
    }

    step enter(call_context& call) override
    {
        if (call.key().empty())
            return call.abort("breakwater: a call through a cache needs a key: policy(call, {.key = ...})");
        std::unique_lock lock(lock_);
        if (const cached* known = values_.use(call.key()); known && !call.has_reached(known->fresh_until)) {
            const erased_value value = known->value;
            lock.unlock();
            type_.give_to(call, value.get());
            return step::outward;
        }
        return miss(call, lock);
    }

    step resume(call_context& call) override
    {
        cache_miss& self = *local(call);
        std::unique_lock lock(lock_);
        flight& shared = *self.shared;
        if (!shared.has_landed()) {
            if (self.is_displaced)
                return refuse(call, lock);
            if (self.load_began == never && call.now() >= shared.reliable_until())
                replace_load(shared, &self, call.now());
            return load_or_wait(call, self);
        }
        lock.unlock();
        if (shared.result().error)
            return or_last_good(call, call.fail(*shared.result().error));
        type_.give_to(call, shared.result().value.get());
        return or_last_good(call, step::outward);
    }

    step leave(call_context& call) override
    {
        if (const cache_miss& self = *local(call); self.shared && is_answer_for_others(call))
            land(call, self);
        return or_last_good(call, step::outward);
    }

    void substitute(call_context& call) override { or_last_good(call, step::outward); }

    void describe(stage_info& info) const override
    {
        const auto options = options_.get();
        info.kind = "cache";
        info.settings = "fresh for " + to_text(options->fresh_for.get()) + ", stale for " +
                        to_text(options->stale_for.get());
        info.limit = options->max_entries.get();
        const std::lock_guard lock(lock_);
        info.in_use = values_.size();
    }

    void bound(call_bounds& bounds) const override { bounds.can_be_rejected = true; }

    void update(const cache_options& options) { options_.set(checked_options("cache", options)); }

    void withdraw(cache_miss& leaving)
    {
        const std::lock_guard lock(lock_);
        flight& shared = *leaving.shared;
        shared.leave(leaving);
        if (shared.is_empty())
            close(leaving);
        else if (!shared.has_reliable_load())
            replace_load(shared, nullptr, home_.now());
    }

    // A flight that is no longer listed still answers its waiters, but takes no more and stores nothing.
    void erase(std::string_view key)
    {
        cached erased; // it ends outside the lock
        const std::lock_guard lock(lock_);
        erased = values_.take(key);
        if (const auto found = flights_.find(key); found != flights_.end())
            flights_.erase(found);
    }

    void clear()
    {
        lru_table<cached> erased;
        const std::lock_guard lock(lock_);
        std::swap(erased, values_);
        flights_.clear();
    }

private:
    duration patience(time_point now) const noexcept
    {
        return std::max(load_times_.overdue_after(now), shortest_reliable_time);
    }

    [[gnu::noinline]] step miss(call_context& call, std::unique_lock<std::mutex>& lock)
    {
        // A load that asks for its own key again would wait for itself.
        const bool is_part_of_load = find_local(
            call, [&](const cache_miss& outer) { return &outer.owner == this && outer.key == call.key(); });
        cache_miss& self = emplace_local(call, *this, call.key());
        if (is_part_of_load)
            return step::inward;

        std::shared_ptr<flight>& listed = flights_[std::string(call.key())];
        if (!listed)
            listed = std::make_shared<flight>();
        const time_point now = call.now();
        self.call = &call;
        self.rank = call.priority();
        self.deadline = call.deadline();
        if (!listed->has_reliable_load() || now >= listed->reliable_until() || listed->would_overtake(self) ||
            listed->would_do_better(self, load_times_.quantile(0.9))) {
            listed->start_load(self, now, patience(now));
        } else if (!listed->wait(self, options_.get()->max_waiting.get())) {
            return refuse(call, lock);
        }
        self.shared = listed;
        return load_or_wait(call, self);
    }

    step refuse(call_context& call, std::unique_lock<std::mutex>& lock)
    {
        lock.unlock();
        return or_last_good(call, call.reject(errc::bulkhead_full));
    }

    static step load_or_wait(call_context& call, cache_miss& self)
    {
        if (self.load_began != never)
            return step::inward;
        // Every waiter has a timer of its own, so that none depends on another's context.
        self.on_news = call.suspend(self.shared->reliable_until());
        return step::wait;
    }

    /// `awake` is a waiter that is known to be running. It is chosen if it has time enough.
    void replace_load(flight& shared, flight_member* awake, time_point now)
    {
        flight_member* next = shared.best_waiter();
        if (awake && (awake->deadline >= next->deadline || later(now, patience(now)) < awake->deadline))
            next = awake;
        if (next)
            shared.start_load(*next, now, patience(now));
    }

    /// False for an ending that comes from this caller's impatience.
    static bool is_answer_for_others(call_context& call)
    {
        if (call.kind() == ending::success)
            return true;
        if (call.kind() == ending::rejection)
            return call.deadline() == never;
        const bool was_out_of_time = call.cut_off() && call.cut_off()->by == cut_off::reason::deadline;
        return call.kind() != ending::cancellation && !call.is_interrupted() && !was_out_of_time;
    }

    void land(call_context& call, const cache_miss& self)
    {
        const bool has_succeeded = call.kind() == ending::success;
        const auto options = options_.get();
        load_result result;
        if (has_succeeded || call.failure().policy.empty())
            result.value = type_.copy_from(call);
        if (!result.value) {
            auto error = std::make_shared<failure>(call.failure());
            error->value = {};
            result.error = std::move(error);
        }
        if (has_succeeded)
            load_times_.record(call.now() - self.load_began, call.now());
        const bool revokes = !has_succeeded && revokes_value(call.failure()) &&
                             !(options->when && options->when(call.failure()));

        std::vector<cached> displaced; // they end outside the lock
        const std::lock_guard lock(lock_);
        if (revokes)
            displaced.push_back(values_.take(self.key));
        // A newer load may still succeed where a stuck one has failed.
        const bool is_superseded = self.shared->has_reliable_load() && !self.shared->is_newest_load(self);
        // A policy that refused this load may admit one of a higher priority.
        const bool is_outranked =
            call.kind() == ending::rejection && self.shared->has_waiter_above(self.rank);
        if (self.shared->has_landed() || (!has_succeeded && !revokes && (is_superseded || is_outranked)))
            return;
        if (close(self) && has_succeeded) {
            displaced.push_back(values_.take(self.key));
            while (std::ssize(values_) >= options->max_entries.get())
                displaced.push_back(values_.take(values_.oldest().key));
            values_.add(self.key, {result.value, later(call.now(), options->fresh_for.get())});
        }
        self.shared->land(std::move(result));
    }

    /// Takes the member's flight off the list. False if it was not there, as after `erase`.
    bool close(const cache_miss& member)
    {
        const auto found = flights_.find(member.key);
        const bool is_listed = found != flights_.end() && found->second == member.shared;
        if (is_listed)
            flights_.erase(found);
        return is_listed;
    }

    step or_last_good(call_context& call, step next)
    {
        if ((call.kind() != ending::failure && call.kind() != ending::rejection) || !call.may_substitute())
            return next;
        const auto options = options_.get();
        std::unique_lock lock(lock_);
        const cached* known =
            options->stale_for.get() != duration::zero() ? values_.use(call.key()) : nullptr;
        const cached last = known ? *known : cached();
        lock.unlock();
        if (last.value && call.now() < later(last.fresh_until, options->stale_for.get()) &&
            (options->when ? options->when(call.failure()) : is_outage(call.failure()))) {
            call.report(event_kind::fallback, call.code());
            type_.give_to(call, last.value.get());
        }
        return next;
    }

    context_handle home_;
    cached_type type_;
    replaceable<cache_options> options_;
    latency_profile load_times_;
    mutable std::mutex lock_;
    lru_table<cached> values_;
    boost::unordered_flat_map<std::string, std::shared_ptr<flight>, key_hash, std::equal_to<>> flights_;
};

cache_miss::~cache_miss()
{
    if (shared)
        owner.withdraw(*this);
}

} // namespace

void update_cache(stage& cache, const cache_options& options)
{
    static_cast<cache_stage&>(cache).update(options);
}

std::shared_ptr<stage> make_cache_stage(const executor_arg& executor, const cache_options& options,
                                        cached_type type)
{
    return std::make_shared<cache_stage>(executor, options, type);
}

void erase_cached(stage& cache, std::string_view key)
{
    static_cast<cache_stage&>(cache).erase(key);
}

void clear_cached(stage& cache)
{
    static_cast<cache_stage&>(cache).clear();
}

} // namespace breakwater::detail

namespace breakwater {

void list_options(option_visitor& visitor, cache_options& options)
{
    visitor.visit("max_entries", options.max_entries, 1, most_counted);
    visitor.visit("fresh_for", options.fresh_for, sign::not_negative);
    visitor.visit("stale_for", options.stale_for, sign::not_negative);
    visitor.visit("max_waiting", options.max_waiting, 0, most_counted);
}

} // namespace breakwater
