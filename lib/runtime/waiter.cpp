#include "waiter.hpp"

#include "context_service.hpp"

#include <breakwater/waker.hpp>

#include <boost/asio/post.hpp>
#include <boost/asio/this_coro.hpp>

#include <utility>

namespace breakwater {

void waker::wake() const
{
    if (waiter_)
        waiter_->wake();
}

namespace detail {

async_event& waiter::begin(const asio::any_io_executor& executor)
{
    home_.waiters().add(*this);
    std::unique_lock lock(mutex_);
    if (!home_.accepts_posts_from_other_threads() && !home_.clock().is_virtual()) {
        only_poster_ = std::this_thread::get_id();
        poll_interval_ = std::chrono::microseconds(500);
    }
    lock.unlock();
    const bool is_due = until_ != never && home_.clock().has_reached(until_);
    if (!is_due)
        set_timer();
    lock.lock();
    executor_ = &executor;
    is_woken_ = is_woken_ || is_due;
    if (is_woken_)
        post_check();
    return ended_;
}

void waiter::set_timer()
{
    constexpr duration longest_poll = std::chrono::milliseconds(20);
    if (poll_interval_ != duration::zero()) {
        poll_interval_ = std::min(2 * poll_interval_, longest_poll);
        home_.deadlines().set(*this, std::min(until_, home_.clock().now() + poll_interval_));
    } else if (until_ != never) {
        home_.deadlines().set(*this, until_);
    }
}

bool waiter::wake()
{
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_woken_, true))
        return false;
    if (executor_ && (only_poster_ == std::thread::id() || only_poster_ == std::this_thread::get_id()))
        post_check();
    return true;
}

void waiter::on_expiry()
{
    if (poll_interval_ == duration::zero())
        wake();
    else
        post_check();
}

// Posted under the lock, so that the context cannot finish shutting down meanwhile. The message does not own
// the coroutine: a dying strand destroys it on the spot, which would unwind a whole queue recursively.
void waiter::post_check()
{
    asio::post(*executor_, [self = shared_from_this()] { self->check(); });
}

void waiter::check()
{
    std::unique_lock lock(mutex_);
    is_woken_ = is_woken_ || home_.clock().has_reached(until_);
    const bool must_poll_again = !is_woken_;
    lock.unlock();
    if (must_poll_again)
        set_timer();
    else if (leave())
        ended_.set();
}

void waiter::abandon()
{
    if (leave())
        ended_.drop();
}

bool waiter::leave()
{
    std::unique_lock lock(mutex_);
    is_woken_ = true;
    const bool was_waiting = std::exchange(executor_, nullptr) != nullptr;
    lock.unlock();
    if (was_waiting) {
        if (until_ != never || poll_interval_ != duration::zero())
            home_.deadlines().cancel(*this);
        home_.waiters().remove(*this);
    }
    return was_waiting;
}

asio::awaitable<void> sleep(duration length)
{
    struct timer {
        std::shared_ptr<waiter> wait;
        bool cancelled = false;
    };

    const asio::any_io_executor executor = co_await asio::this_coro::executor;
    const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
    context_service& home = context_service::of(executor);
    const auto shared = std::make_shared<timer>();
    shared->wait = std::make_shared<waiter>(home, later(home.clock().now(), length));
    if (state.slot().is_connected())
        state.slot().assign([shared](asio::cancellation_type /*type*/) {
            shared->cancelled = shared->wait->wake() || shared->cancelled;
        });
    co_await shared->wait->begin(executor).wait<asio::any_io_executor>();
    if (shared->cancelled)
        throw boost::system::system_error(asio::error::operation_aborted);
}

void waiting_room::add(waiter& parked)
{
    const std::lock_guard lock(mutex_);
    parked_.push_back(parked);
}

void waiting_room::remove(waiter& parked)
{
    const std::lock_guard lock(mutex_);
    parked_.erase(parked_.iterator_to(parked));
}

void waiting_room::wake_all_of(const void* group)
{
    const std::lock_guard lock(mutex_);
    for (waiter& each : parked_)
        if (each.group() == group)
            each.wake();
}

void waiting_room::abandon_all()
{
    while (const std::shared_ptr<waiter> parked = first())
        parked->abandon();
}

std::shared_ptr<waiter> waiting_room::first()
{
    const std::lock_guard lock(mutex_);
    return parked_.empty() ? nullptr : parked_.front().shared_from_this();
}

} // namespace detail
} // namespace breakwater
