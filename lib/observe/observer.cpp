#include "observer.hpp"

#include "event_stream.hpp"

#include <breakwater/stage.hpp>

#include <algorithm>
#include <utility>

namespace breakwater {

using namespace std::chrono_literals;

constexpr std::array<duration, 19> latency_histogram::bounds{100us, 250us, 500us, 1ms,   2500us, 5ms, 10ms,
                                                             25ms,  50ms,  100ms, 250ms, 500ms,  1s,  2500ms,
                                                             5s,    10s,   25s,   50s,   100s};

namespace detail {
namespace {

constexpr std::size_t max_recent_events = 16;

bool is_like(const event& left, const event& right)
{
    return !left.change && left.kind == right.kind && left.policy == right.policy && left.code == right.code;
}

bool is_open(const stage_info& stage) noexcept
{
    return !stage.is_observing && (stage.state.value_or(circuit_state::closed) != circuit_state::closed ||
                                   stage.open_keys > 0 || (stage.endpoints && stage.endpoints->ejected > 0));
}

} // namespace

observer::~observer()
{
    for (const auto& each : subscriptions_)
        each.second.unsubscribe();
}

void observer::count(call_context& call, duration took)
{
    const ending kind = call.kind();
    const time_point now = call.now();
    std::size_t bucket = 0;
    while (bucket < latency_histogram::bounds.size() && took > latency_histogram::bounds[bucket])
        ++bucket;
    shard& own = shards_[this_thread_shard().index];
    std::unique_lock lock(own.lock);
    if (!own.unlogged || now >= own.unlogged->second_ends) [[unlikely]] {
        lock.unlock();
        const std::lock_guard logging(mutex_);
        log_calls_of(own);
        lock.lock();
        if (!own.unlogged)
            own.unlogged = std::make_unique<unlogged_calls>();
        own.unlogged->second_ends = std::chrono::floor<std::chrono::seconds>(now) + 1s;
    }
    ++own.calls[static_cast<std::size_t>(kind)];
    ++own.latency.counts[bucket];
    own.latency.total_seconds += static_cast<double>(took.count()) * 1e-9;
    own.unlogged->successes += kind == ending::success ? 1 : 0;
    own.unlogged->latencies.add(took);
    if (kind == ending::success || kind == ending::cancellation) [[likely]]
        return;

    lock.unlock();
    const call_error error{call.code(), execution::of(call).verdict.exception()};
    const std::lock_guard logging(mutex_);
    note_degraded(now,
                  {.rejections = kind == ending::rejection,
                   .failures = kind == ending::failure,
                   .misuses = kind == ending::misuse},
                  error);
}

[[gnu::noinline]] void observer::log_calls_of(shard& from)
{
    const std::lock_guard lock(from.lock);
    if (!from.unlogged)
        return;
    const time_point second = from.unlogged->second_ends - 1s;
    if (const std::uint64_t successes = std::exchange(from.unlogged->successes, 0); successes != 0)
        traffic_.add(second, traffic_counts{.successes = successes});
    traffic_.add(second, std::exchange(from.unlogged->latencies, {}));
}

void observer::note_degraded(time_point at, const traffic_counts& call, const call_error& error)
{
    // Whether this begins an incident depends on how many calls have succeeded.
    if (at >= next_log_of_all_) {
        next_log_of_all_ = later(at, 10ms);
        for (shard& each : shards_)
            log_calls_of(each);
    }
    last_error_ = error;
    traffic_.add(at, call);
    incidents_.note_degraded(at, call, error, traffic_);
}

[[gnu::noinline]] void observer::report(event happened)
{
    happened.pipeline = name_;
    std::unique_lock lock(mutex_);
    ++events_.events[static_cast<std::size_t>(happened.kind)];
    if (happened.kind == event_kind::rejection)
        ++events_.rejections[happened.policy];
    if (happened.change) {
        ++events_.transitions[{happened.policy, happened.change->to}];
        incidents_.note_change(happened, traffic_);
    }
    if (happened.kind == event_kind::fallback)
        note_degraded(happened.at, {.fallbacks = 1}, {happened.code, happened.exception});
    if (happened.kind == event_kind::retry || happened.kind == event_kind::hedge)
        traffic_.add(happened.at, traffic_counts{.extra_attempts = 1});
    remember(happened);
    const std::shared_ptr<event_stream> stream = stream_.lock();
    lock.unlock();
    if (stream)
        stream->publish(happened);
}

// Like events share an entry, so that a flood of one kind leaves the others in view.
void observer::remember(const event& happened)
{
    auto& recent = events_.recent;
    auto entry = std::ranges::find_if(
        recent, [&](const recent_event& each) { return is_like(each.latest, happened); });
    if (entry == recent.end()) {
        if (recent.size() == max_recent_events)
            recent.pop_back();
        entry = recent.insert(recent.end(), {{}, 0});
    }
    // A count is for one spell, and must not add this outage to the last.
    if (entry->latest.at < incidents_.latest_began() || happened.at > later(entry->latest.at, 1min))
        entry->times = 0;
    entry->latest = happened;
    ++entry->times;
    std::rotate(recent.begin(), entry, entry + 1);
}

void observer::follow(const shared_stages& stages, const shared_stages& in_place_of)
{
    const auto listener = [weak = weak_from_this()](const event& happened) {
        if (const auto self = weak.lock())
            self->report(happened);
    };
    decltype(subscriptions_) other;
    {
        const std::lock_guard lock(mutex_);
        // By owner: locking `stages_` could make us the last, and end users' objects under the mutex.
        if (in_place_of && (stages_.owner_before(in_place_of) || in_place_of.owner_before(stages_)))
            return;
        stages_ = stages;
        for (const auto& each : stages->stages)
            if (!other.contains(each) && !other.insert(subscriptions_.extract(each)).inserted)
                other.emplace(each, each->subscribe(listener));
        subscriptions_.swap(other);
    }
    // Not under the lock, which a running listener may be waiting for.
    for (const auto& dropped : other)
        dropped.second.unsubscribe();
}

std::shared_ptr<event_stream> observer::stream() const
{
    const std::lock_guard lock(mutex_);
    return stream_.lock();
}

void observer::unlist()
{
    const std::lock_guard lock(mutex_);
    stream_.reset();
}

pipeline_snapshot observer::snapshot(time_point now, duration remembered)
{
    std::unique_lock lock(mutex_);
    pipeline_snapshot whole = events_;
    const shared_stages stages = stages_.lock();
    lock.unlock();

    if (stages)
        whole.pipeline = stages->describe();
    whole.pipeline.name = name_;
    whole.at = now;
    for (shard& each : shards_) {
        const std::lock_guard shard_lock(each.lock);
        std::ranges::transform(whole.calls, each.calls, whole.calls.begin(), std::plus());
        whole.misuses += each.calls[static_cast<std::size_t>(ending::misuse)];
        std::ranges::transform(whole.latency.counts, each.latency.counts, whole.latency.counts.begin(),
                               std::plus());
        whole.latency.total_seconds += each.latency.total_seconds;
    }

    const bool has_open_breaker = std::ranges::any_of(whole.pipeline.stages, is_open);
    lock.lock();
    for (shard& each : shards_)
        log_calls_of(each);
    whole.history = {since_, traffic_.since(now - std::min(remembered, traffic_log::length)),
                     incidents_.list(now, has_open_breaker, traffic_), traffic_.latency(now), last_error_};
    lock.unlock(); // before `stages` ends, which may run users' destructors
    return whole;
}

} // namespace detail
} // namespace breakwater
