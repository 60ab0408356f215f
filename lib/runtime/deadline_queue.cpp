#include "deadline_queue.hpp"

#include <algorithm>
#include <limits>

namespace breakwater::detail {

deadline_queue::deadline_queue(asio::execution_context& context, const context_clock& clock, sharing shared)
    : lists_lock_{shared}, clock_(clock), work_(context), timer_(std::in_place, inline_executor{&context})
{
}

void deadline_queue::set(timer_entry& entry, time_point at)
{
    if (at == never) {
        cancel(entry);
        return;
    }
    std::unique_lock lock(lists_lock_);
    remove(entry);
    entry.expiry = at;
    if (in_order_.empty() || in_order_.back().expiry <= at) [[likely]]
        in_order_.push_back(entry);
    else
        out_of_order_.insert(out_of_order_.end(), entry);
    if (at < armed_for_) [[unlikely]] {
        armed_for_ = at;
        lock.unlock();
        rearm();
    }
}

void deadline_queue::keep_undated(timer_entry& entry) noexcept
{
    const std::lock_guard lock(lists_lock_);
    remove(entry);
    entry.expiry = never;
    undated_.push_back(entry);
}

void deadline_queue::visit_all(const std::function<void(timer_entry&)>& visit)
{
    const auto visit_each = [&](auto& entries) {
        for (timer_links& each : entries)
            visit(static_cast<timer_entry&>(each));
    };
    const std::lock_guard lock(lists_lock_);
    visit_each(in_order_);
    visit_each(out_of_order_);
    visit_each(undated_);
}

void deadline_queue::cancel(timer_entry& entry) noexcept
{
    std::unique_lock lock(lists_lock_);
    remove(entry);
    const bool is_expiring = expiring_ == &entry;
    // Without Asio's internals, a timer that waits would hold `run()` open.
    const bool must_rest = !uses_asio_internals && !first() && std::exchange(armed_for_, never) != never;
    lock.unlock();
    if (is_expiring) [[unlikely]] {
        const std::lock_guard wait_for_it(expiry_mutex_);
    }
    if (must_rest)
        rearm();
}

time_point deadline_queue::earliest()
{
    const std::lock_guard lock(lists_lock_);
    return first() ? first()->expiry : never;
}

// After a stall of the event loop, the replies that came meanwhile get their turn before any deadline does.
void deadline_queue::on_timer()
{
    constexpr duration stall = std::chrono::milliseconds(25);
    constexpr duration longest_grace = std::chrono::milliseconds(100);
    const time_point now = clock_.now();
    std::unique_lock lock(lists_lock_);
    const timer_links* const due = first();
    // The timer is armed for later than the first entry only while a batch or a grace runs.
    if (due && armed_for_ <= due->expiry && now > later(due->expiry, stall)) {
        armed_for_ = now + std::min(now - due->expiry, longest_grace);
        lock.unlock();
        rearm();
        return;
    }
    lock.unlock();
    expire_due();
}

void deadline_queue::expire_due()
{
    const time_point now = clock_.now();
    const std::int64_t batch = batch_size(now);
    // Locks for one entry at a time, so that a mass expiry does not stall the other threads.
    for (std::int64_t expired = 0;; ++expired) {
        const std::lock_guard one_at_a_time(expiry_mutex_);
        std::unique_lock lock(lists_lock_);
        timer_links* const next = first();
        if (!next || next->expiry > now || expired == batch) {
            paused_at_ = next && next->expiry <= now ? now : never;
            armed_for_ = next ? std::max(next->expiry, now) : never;
            break;
        }
        remove(*next);
        expiring_ = next;
        lock.unlock();
        static_cast<timer_entry*>(next)->on_expiry();
        lock.lock();
        expiring_ = nullptr;
    }
    rearm();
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
    const std::lock_guard lock(expiry_mutex_);
    const time_point paused_at = std::exchange(paused_at_, never);
    return paused_at == never ? least : std::max(least, (now - paused_at) / slowest_pace);
}

timer_links* deadline_queue::first() noexcept
{
    timer_links* const listed = in_order_.empty() ? nullptr : &in_order_.front();
    return out_of_order_.empty() || (listed && listed->expiry <= out_of_order_.begin()->expiry)
               ? listed
               : &*out_of_order_.begin();
}

void deadline_queue::remove(timer_links& entry) noexcept
{
    if (entry.in_order.is_linked())
        (entry.expiry == never ? undated_ : in_order_).erase(decltype(in_order_)::s_iterator_to(entry));
    else if (entry.out_of_order.is_linked()) [[unlikely]]
        out_of_order_.erase(out_of_order_.iterator_to(entry));
}

// Makes the timer agree with `armed_for_`.
[[gnu::noinline]] void deadline_queue::rearm()
{
    if (clock_.is_virtual())
        return;
    const std::lock_guard timer_lock(timer_mutex_);
    std::unique_lock lock(lists_lock_);
    const time_point at = armed_for_;
    lock.unlock();
    if (!timer_)
        return;
    if (at == never) {
        timer_->cancel();
        return;
    }
    timer_->expires_at(at);
    timer_->async_wait([this](boost::system::error_code cancelled) {
        work_.put_back_one();
        if (!cancelled)
            on_timer();
    });
    // Whoever waits for a deadline is a coroutine, which counts as work by itself.
    work_.leave_out_one();
}

void deadline_queue::shut_down()
{
    const std::lock_guard lock(timer_mutex_);
    timer_.reset();
}

} // namespace breakwater::detail
