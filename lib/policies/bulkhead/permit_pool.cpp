#include "permit_pool.hpp"

#include <utility>

namespace breakwater::detail {

void permit_pool::resize(std::int64_t limit)
{
    const std::lock_guard lock(mutex_);
    limit_ = limit;
    grant();
}

bool permit_pool::enqueue(claim& waiting, waker on_grant)
{
    const std::lock_guard lock(mutex_);
    if (!has_room_to_wait())
        return false;
    waiting.on_grant_ = std::move(on_grant);
    queue_.push_back(waiting);
    counts_ += one_queued;
    // A permit may have come back since the claim found none.
    grant();
    return true;
}

void permit_pool::withdraw(claim& waiting)
{
    const std::lock_guard lock(mutex_);
    if (!waiting.has_permit_) {
        queue_.erase(queue_.iterator_to(waiting));
        counts_ -= one_queued;
    }
}

// While anyone is queued, only this takes permits.
void permit_pool::grant()
{
    while (!queue_.empty() && running() < limit_) {
        claim& first = queue_.front();
        queue_.pop_front();
        counts_ += 1 - one_queued;
        first.has_permit_ = true;
        first.on_grant_.wake();
    }
}

} // namespace breakwater::detail
