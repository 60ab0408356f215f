#include "deadline_queue.hpp"

#include <algorithm>
#include <limits>

namespace breakwater::detail {

deadline_queue::deadline_queue(asio::execution_context& context, const context_clock& clock)
    : clock_(clock), work_(context), timer_(inline_executor{&context})
{
}

void deadline_queue::set(alarm& entry, time_point at)
{
    if (at == never) {
        cancel(entry);
        return;
    }
    const std::lock_guard lock(mutex_);
    if (at < armed_for_)
        arm(at);
    remove(entry);
    entry.at_ = at;
    if (in_order_.empty() || in_order_.back().at_ <= at)
        in_order_.push_back(entry);
    else
        insert_out_of_order(entry);
}

void deadline_queue::cancel(alarm& entry) noexcept
{
    const std::lock_guard lock(mutex_);
    remove(entry);
    rest_if_empty();
}

time_point deadline_queue::earliest()
{
    const std::lock_guard lock(mutex_);
    return first() ? first()->at_ : never;
}

void deadline_queue::ring_due()
{
    const time_point now = clock_.now();
    const std::int64_t batch = batch_size(now);
    // Locks for one entry at a time, so that a mass expiry does not stall the other threads.
    for (std::int64_t rung = 0;; ++rung) {
        const std::lock_guard lock(mutex_);
        alarm* const due = first();
        if (!due) {
            rest_if_empty();
            armed_for_ = never;
            return;
        }
        if (due->at_ > now || rung == batch) {
            paused_at_ = due->at_ > now ? never : now;
            arm(due->at_);
            return;
        }
        remove(*due);
        due->ring();
    }
}

// In a mass expiry, other work gets a turn between batches, and a batch's calls are still in the processor's
// cache when they resume. The longer that turn was, the larger the next batch, so that a busy context keeps
// up.
std::int64_t deadline_queue::batch_size(time_point now)
{
    constexpr std::int64_t least = 64;
    constexpr std::chrono::microseconds slowest_pace(4);
    if (clock_.is_virtual())
        return std::numeric_limits<std::int64_t>::max();
    const std::lock_guard lock(mutex_);
    const time_point paused_at = std::exchange(paused_at_, never);
    return paused_at == never ? least : std::max(least, (now - paused_at) / slowest_pace);
}

alarm* deadline_queue::first() noexcept
{
    alarm* const listed = in_order_.empty() ? nullptr : &in_order_.front();
    return out_of_order_.empty() || (listed && listed->at_ <= out_of_order_.begin()->at_)
               ? listed
               : &*out_of_order_.begin();
}

[[gnu::noinline]] void deadline_queue::insert_out_of_order(alarm& entry) noexcept
{
    out_of_order_.insert(out_of_order_.end(), entry);
}

[[gnu::noinline]] void deadline_queue::remove_out_of_order(alarm& entry) noexcept
{
    out_of_order_.erase(out_of_order_.iterator_to(entry));
}

void deadline_queue::remove(alarm& entry) noexcept
{
    if (entry.in_order_.is_linked())
        in_order_.erase(in_order_.iterator_to(entry));
    else if (entry.out_of_order_.is_linked())
        remove_out_of_order(entry);
}

[[gnu::noinline]] void deadline_queue::arm(time_point at)
{
    if (clock_.is_virtual())
        return;
    timer_.expires_at(at);
    timer_.async_wait([this](boost::system::error_code cancelled) {
        work_.put_back_one();
        if (!cancelled)
            ring_due();
    });
    // Whoever waits for a deadline is a coroutine, which counts as work by itself.
    work_.leave_out_one();
    armed_for_ = at;
}

void deadline_queue::rest_if_empty() noexcept
{
    if (!uses_asio_internals && !first() && std::exchange(armed_for_, never) != never)
        timer_.cancel();
}

} // namespace breakwater::detail
