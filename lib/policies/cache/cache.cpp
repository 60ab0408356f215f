#include "support/lru_table.hpp"
#include "support/option_check.hpp"

#include <breakwater/cache.hpp>

#include <boost/container/small_vector.hpp>
#include <boost/intrusive/list.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include <mutex>
#include <optional>

namespace breakwater::detail {
namespace {

using erased_value = std::shared_ptr<const void>;

struct cached {
    erased_value value;
    time_point fresh_until;
};

/// How the call that others waited for ended: with a value, good or not, or with a failure.
struct flight_result {
    erased_value value;
    std::shared_ptr<const failure> error;
};

class cache_stage;

/// A call that missed. The first on a key makes the call, and the rest wait behind it.
struct passenger : boost::intrusive::list_base_hook<> {
    static constexpr bool ends_with_call = true;

    passenger(cache_stage& in, std::string_view wanted) noexcept : owner(in), key(wanted) {}
    passenger(const passenger&) = delete;
    passenger& operator=(const passenger&) = delete;
    ~passenger();

    cache_stage& owner;
    std::string_view key;
    waker on_news;
    flight_result result; // neither, until there is news
};

struct flight {
    boost::intrusive::list<passenger> passengers;
    bool is_outdated = false; // the key was erased after the call began
};

struct key_hash : std::hash<std::string_view> {
    using is_transparent = void;
};

class cache_stage final : public stateful_stage<passenger> {
public:
    cache_stage(cache_options options, cached_type type)
        : stateful_stage(options.name),
          max_entries_(options.max_entries.get()),
          fresh_for_(options.fresh_for.get()),
          stale_for_(options.stale_for.get()),
          max_waiting_(options.max_waiting.get()),
          when_(std::move(options.when)),
          type_(type)
    {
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
        auto& passengers = flights_[std::string(call.key())].passengers;
        if (std::ssize(passengers) > max_waiting_) {
            lock.unlock();
            return or_last_good(call, call.reject(errc::bulkhead_full));
        }
        passenger& self = emplace_local(call, *this, call.key());
        passengers.push_back(self);
        if (passengers.size() == 1)
            return step::inward;
        self.on_news = call.suspend();
        return step::wait;
    }

    step resume(call_context& call) override
    {
        std::unique_lock lock(lock_);
        const flight_result result = local(call)->result;
        lock.unlock();
        if (result.error)
            return or_last_good(call, call.fail(*result.error));
        if (!result.value)
            return step::inward; // it has taken over
        type_.give_to(call, result.value.get());
        return or_last_good(call, step::outward);
    }

    step leave(call_context& call) override
    {
        const bool has_succeeded = call.kind() == ending::success;
        // An ending that comes from this caller's impatience is no answer for the others.
        if (!has_succeeded && (call.kind() == ending::cancellation || call.is_interrupted()))
            return call.kind() != ending::cancellation && call.may_substitute()
                       ? or_last_good(call, step::outward)
                       : step::outward;
        flight_result result;
        if (has_succeeded || call.failure().policy.empty())
            result.value = type_.copy_from(call);
        if (!result.value) {
            auto error = std::make_shared<failure>(call.failure());
            error->value = {};
            result.error = std::move(error);
        }
        land(call.key(), result, has_succeeded ? later(call.now(), fresh_for_) : std::optional<time_point>());
        return or_last_good(call, step::outward);
    }

    void substitute(call_context& call) override { or_last_good(call, step::outward); }

    void describe(stage_info& info) const override
    {
        info.kind = "cache";
        info.settings = "fresh for " + to_text(fresh_for_) + ", stale for " + to_text(stale_for_);
        info.limit = max_entries_;
        const std::lock_guard lock(lock_);
        info.in_use = values_.size();
    }

    void bound(call_bounds& bounds) const override { bounds.can_be_rejected = true; }

    void disembark(passenger& leaving)
    {
        const std::lock_guard lock(lock_);
        if (!leaving.is_linked())
            return;
        const auto found = flights_.find(leaving.key);
        auto& passengers = found->second.passengers;
        const bool was_first = &passengers.front() == &leaving;
        passengers.erase(passengers.iterator_to(leaving));
        if (passengers.empty())
            flights_.erase(found);
        else if (was_first)
            passengers.front().on_news.wake();
    }

    void erase(std::string_view key)
    {
        cached erased;
        const std::lock_guard lock(lock_);
        erased = values_.take(key);
        if (const auto found = flights_.find(key); found != flights_.end())
            found->second.is_outdated = true;
    }

    void clear()
    {
        lru_table<cached> erased;
        const std::lock_guard lock(lock_);
        std::swap(erased, values_);
        for (auto& each : flights_)
            each.second.is_outdated = true;
    }

private:
    void land(std::string_view key, const flight_result& result, std::optional<time_point> fresh_until)
    {
        boost::container::small_vector<waker, 4> waiting;
        std::unique_lock lock(lock_);
        const auto found = flights_.find(key);
        // Those who wait may have come after the erasure, so the next of them asks again.
        if (std::exchange(found->second.is_outdated, false))
            return;
        waiting.reserve(found->second.passengers.size());
        const cached displaced = fresh_until ? store(key, {result.value, *fresh_until}) : cached();
        for (passenger& each : found->second.passengers) {
            each.result = result;
            waiting.push_back(std::move(each.on_news));
        }
        flights_.erase(found);
        lock.unlock();
        for (const waker& each : waiting)
            each.wake();
    }

    /// Returns the value that made room, so that it can end outside the lock.
    cached store(std::string_view key, cached value)
    {
        if (cached* known = values_.use(key))
            return std::exchange(*known, std::move(value));
        cached displaced =
            std::ssize(values_) >= max_entries_ ? values_.take(values_.oldest().key) : cached();
        values_.add(key, std::move(value));
        return displaced;
    }

    step or_last_good(call_context& call, step next)
    {
        if (call.kind() == ending::success || stale_for_ == duration::zero())
            return next;
        std::unique_lock lock(lock_);
        const cached* known = values_.use(call.key());
        const cached last = known ? *known : cached();
        lock.unlock();
        if (last.value && call.now() < later(last.fresh_until, stale_for_) && call.matches(when_)) {
            call.report(event_kind::fallback, call.code());
            type_.give_to(call, last.value.get());
        }
        return next;
    }

    std::int64_t max_entries_;
    duration fresh_for_;
    duration stale_for_;
    std::int64_t max_waiting_;
    failure_predicate when_;
    cached_type type_;
    mutable std::mutex lock_;
    lru_table<cached> values_;
    boost::unordered_flat_map<std::string, flight, key_hash, std::equal_to<>> flights_;
};

passenger::~passenger()
{
    owner.disembark(*this);
}

} // namespace

std::shared_ptr<stage> make_cache_stage(cache_options options, cached_type type)
{
    return std::make_shared<cache_stage>(checked_options("cache", std::move(options)), type);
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
