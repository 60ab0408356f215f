#pragma once

#include <breakwater/waker.hpp>

#include <boost/asio/awaitable.hpp>

#include <memory>

namespace breakwater::detail {

/// Work that another thread carries out for a coroutine. It may outlive that coroutine and its context.
class remote_work {
public:
    /// `on_end` must be woken when the work has ended, cancelled or not.
    virtual void start(waker on_end) = 0;

    /// The coroutine has been cancelled or destroyed. This may come more than once, and after the end.
    virtual void cancel() noexcept = 0;

protected:
    ~remote_work() = default;
};

/// Starts `work`, and waits for its end.
boost::asio::awaitable<void> carry_out(std::shared_ptr<remote_work> work);

} // namespace breakwater::detail
