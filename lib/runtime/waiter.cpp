#include "waiter.hpp"

#include "runtime.hpp"

#include <breakwater/waker.hpp>

#include <boost/asio/post.hpp>

#include <utility>

namespace breakwater {

void waker::wake() const
{
    if (waiter_)
        waiter_->wake();
}

namespace detail {

asio::awaitable<void> waiter::wait()
{
    return continuation::suspend([this](continuation suspended) { park(std::move(suspended)); });
}

void waiter::park(continuation suspended)
{
    if (until_ != never) {
        if (home_.clock().has_reached(until_))
            wake();
        else
            home_.deadlines().set(*this, until_);
    }
    home_.waiters().add(*this);

    const std::lock_guard lock(mutex_);
    resume_ = std::move(suspended);
    if (woken_)
        post_resumption();
}

bool waiter::wake()
{
    const std::lock_guard lock(mutex_);
    if (std::exchange(woken_, true))
        return false;
    if (resume_)
        post_resumption();
    return true;
}

// Posted under the lock, so that the context cannot finish shutting down meanwhile. The message does not own
// the coroutine: a dying strand destroys it on the spot, which would unwind a whole queue recursively.
void waiter::post_resumption()
{
    asio::post(executor_, [self = shared_from_this()] { self->leave().resume(); });
}

continuation waiter::leave()
{
    std::unique_lock lock(mutex_);
    continuation resume(std::move(resume_));
    lock.unlock();
    if (resume) {
        if (until_ != never)
            home_.deadlines().cancel(*this);
        home_.waiters().remove(*this);
    }
    return resume;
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
