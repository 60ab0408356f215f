#pragma once

#include <memory>
#include <utility>

namespace breakwater {

namespace detail {
class waiter;
}

/// Ends one wait of one call. Safe from any thread, under a lock, and after the call is gone.
class waker {
public:
    waker() = default;
    explicit waker(std::shared_ptr<detail::waiter> waiter) noexcept : waiter_(std::move(waiter)) {}

    /// The call resumes later, on its own executor. Does nothing if its wait is over.
    void wake() const;

private:
    std::shared_ptr<detail::waiter> waiter_;
};

} // namespace breakwater
