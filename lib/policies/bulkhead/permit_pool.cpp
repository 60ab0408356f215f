#include "permit_pool.hpp"

#include <algorithm>
#include <utility>

namespace breakwater::detail {
namespace {

constexpr duration stall = std::chrono::milliseconds(100);

} // namespace

void permit_pool::resize(std::int64_t limit)
{
    const std::lock_guard lock(mutex_);
    limit_ = limit;
    grant();
}

std::int64_t permit_pool::queued_ahead_of(priority rank)
{
    const std::lock_guard lock(mutex_);
    return queue_.cost_ahead_of(rank);
}

bool permit_pool::wait(place& waiting, waker on_news)
{
    const std::lock_guard lock(mutex_);
    waiting.on_news = std::move(on_news);
    if (waiting.status == place::state::granted)
        waiting.on_news.wake();
    if (waiting.status != place::state::outside)
        return waiting.status != place::state::displaced;
    const bool is_full = !has_room_to_wait();
    place* const lowest = is_full ? queue_.giving_way_to(waiting.rank) : nullptr;
    if (is_full && !lowest)
        return false;
    waiting.status = place::state::queued;
    queue_.insert(waiting);
    counts_ += one_queued;
    if (lowest) {
        remove(*lowest);
        lowest->status = place::state::displaced;
        lowest->on_news.wake();
    }
    // A permit may have come back since the call found none.
    grant();
    return true;
}

bool permit_pool::collect(place& waiting)
{
    const std::lock_guard lock(mutex_);
    if (waiting.status != place::state::granted)
        return false;
    granted_.erase(granted_.iterator_to(waiting));
    waiting.status = place::state::outside;
    return true;
}

void permit_pool::withdraw(place& waiting)
{
    const std::lock_guard lock(mutex_);
    remove(waiting);
    grant();
}

void permit_pool::remove(place& waiting)
{
    const place::state was = std::exchange(waiting.status, place::state::outside);
    if (was == place::state::queued) {
        queue_.erase(waiting);
        counts_ -= one_queued;
    } else if (was == place::state::granted) {
        granted_.erase(granted_.iterator_to(waiting));
        --counts_;
    }
}

// While anyone is queued, only this takes permits.
void permit_pool::grant()
{
    while (!queue_.empty() && running() < limit_) {
        place& first = queue_.front();
        queue_.erase(first);
        granted_.push_back(first);
        counts_ += 1 - one_queued;
        first.status = place::state::granted;
        first.seen_uncollected = never;
        first.on_news.wake();
    }
}

time_point permit_pool::pass_over_stalled(const void* asking_context, time_point now)
{
    const std::lock_guard lock(mutex_);
    first_context_ = first_context_ ? first_context_ : asking_context;
    // Those who wait already have set no timer to look for a stall.
    if (asking_context != first_context_ && !std::exchange(has_several_contexts_, true))
        for (const place& each : queue_)
            each.on_news.wake();
    if (!has_several_contexts_)
        return never;

    const auto oldest =
        std::ranges::find_if(granted_, [&](const place& each) { return each.context != asking_context; });
    if (oldest != granted_.end())
        oldest->seen_uncollected = std::min(oldest->seen_uncollected, now);
    if (oldest != granted_.end() && now >= later(oldest->seen_uncollected, stall)) {
        const void* const stalled = oldest->context;
        const auto put_out_of = [&](auto& places) {
            for (auto next = places.begin(); next != places.end();)
                if (place& each = *next++; each.context == stalled) {
                    remove(each);
                    each.on_news.wake();
                }
        };
        put_out_of(granted_);
        put_out_of(queue_);
        grant();
    }
    return now + stall;
}

} // namespace breakwater::detail
