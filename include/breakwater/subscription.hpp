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

} // namespace breakwater
