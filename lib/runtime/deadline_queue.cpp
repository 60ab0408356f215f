#include "deadline_queue.hpp"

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
    // Calls with equal timeouts come in the order of their deadlines, and take constant time.
    if (entries_.empty() || entries_.rbegin()->at_ <= at)
        entries_.push_back(entry);
    else
        entries_.insert(entry);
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
    return entries_.empty() ? never : entries_.begin()->at_;
}

void deadline_queue::ring_due()
{
    const time_point now = clock_.now();
    // Locks for one entry at a time, so that a mass expiry does not stall the other threads.
    for (;;) {
        const std::lock_guard lock(mutex_);
        if (entries_.empty()) {
            rest_if_empty();
            armed_for_ = never;
            return;
        }
        alarm& first = *entries_.begin();
        if (first.at_ > now) {
            arm(first.at_);
            return;
        }
        remove(first);
        first.ring();
    }
}

void deadline_queue::remove(alarm& entry) noexcept
{
    if (entry.is_linked())
        entries_.erase(entries_.iterator_to(entry));
}

void deadline_queue::arm(time_point at)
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
    if (!uses_asio_internals && entries_.empty() && std::exchange(armed_for_, never) != never)
        timer_.cancel();
}

} // namespace breakwater::detail
