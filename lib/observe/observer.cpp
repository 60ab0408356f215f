#include "observer.hpp"

#include "event_stream.hpp"

#include <breakwater/stage.hpp>

#include <algorithm>
#include <utility>

namespace breakwater {

using namespace std::chrono_literals;

const std::array<duration, 19> latency_histogram::bounds{100us, 250us, 500us, 1ms,   2500us, 5ms, 10ms,
                                                         25ms,  50ms,  100ms, 250ms, 500ms,  1s,  2500ms,
                                                         5s,    10s,   25s,   50s,   100s};

namespace detail {
namespace {

constexpr std::size_t max_recent_events = 16;

bool is_like(const event& left, const event& right)
{
    return !left.change && left.kind == right.kind && left.policy == right.policy && left.code == right.code;
}

} // namespace

observer::~observer()
{
    for (const auto& each : subscriptions_)
        each.second.unsubscribe();
}

void observer::count(ending kind, duration took) noexcept
{
    std::size_t bucket = 0;
    while (bucket < latency_histogram::bounds.size() && took > latency_histogram::bounds[bucket])
        ++bucket;
    shard& own = shards_[this_thread_shard().index];
    const std::lock_guard lock(own.lock);
    ++own.calls[static_cast<std::size_t>(kind)];
    ++own.latency.counts[bucket];
    own.latency.total_seconds += static_cast<double>(took.count()) * 1e-9;
}

[[gnu::noinline]] void observer::report(event happened)
{
    happened.pipeline = name_;
    std::unique_lock lock(mutex_);
    ++events_.events[static_cast<std::size_t>(happened.kind)];
    if (happened.kind == event_kind::rejection)
        ++events_.rejections[happened.policy];
    if (happened.change)
        ++events_.transitions[{happened.policy, happened.change->to}];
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

bool observer::is_listed() const
{
    const std::lock_guard lock(mutex_);
    return !stream_.expired();
}

void observer::unlist()
{
    const std::lock_guard lock(mutex_);
    stream_.reset();
}

pipeline_snapshot observer::snapshot(time_point now)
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
    return whole;
}

} // namespace detail
} // namespace breakwater
