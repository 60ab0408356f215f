#pragma once

#include <functional>
#include <utility>

namespace breakwater {

/// The means to remove a listener. Dropping it leaves the listener in place.
class subscription {
public:
    subscription() = default;
    explicit subscription(std::function<void()> end) : end_(std::move(end)) {}

    /// Once this returns, the listener is not running on another thread and is not called again.
    void unsubscribe() const
    {
        if (end_)
            end_();
    }

private:
    std::function<void()> end_;
};

/// Owns a `subscription`, and unsubscribes when it is destroyed or assigned to.
class [[nodiscard]] scoped_subscription {
public:
    scoped_subscription() = default;
    scoped_subscription(subscription owned) noexcept : owned_(std::move(owned)) {}
    scoped_subscription(scoped_subscription&& other) noexcept : owned_(other.release()) {}
    ~scoped_subscription() { unsubscribe(); }

    scoped_subscription& operator=(scoped_subscription other) noexcept
    {
        std::swap(owned_, other.owned_);
        return *this;
    }

    /// Removes the listener now, as `subscription::unsubscribe` does.
    void unsubscribe() { release().unsubscribe(); }

    /// Gives up the subscription, and leaves the listener in place.
    subscription release() noexcept { return std::exchange(owned_, {}); }

private:
    subscription owned_;
};

} // namespace breakwater
