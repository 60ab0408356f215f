#pragma once

#include "connection.hpp"

#include <breakwater/context_handle.hpp>

#include <deque>
#include <memory>
#include <mutex>

namespace breakwater::detail {

/// The idle connections to one address. Any thread may use it, and each gets connections of its own context.
class connection_pool final : public std::enable_shared_from_this<connection_pool>, private timer_entry {
public:
    using held = std::unique_ptr<http_connection>;

    connection_pool(std::shared_ptr<const context_handle> home, duration idle_timeout) noexcept
        : home_(std::move(home)), idle_timeout_(idle_timeout)
    {
    }
    connection_pool(const connection_pool&) = delete;
    connection_pool& operator=(const connection_pool&) = delete;
    ~connection_pool() { home_->cancel_timer(*this); }

    /// The connection that was used last, or null. With `must_check` it is known to be open; without, it is
    /// checked only if it has been idle for a while.
    held take(asio::execution_context& context, bool must_check);
    void give_back(held used);

    /// Call it before opening a connection on `context`. Closes idle ones until there are at most
    /// `most_idle`.
    void make_room(asio::execution_context& context, std::int64_t most_idle);

    /// Closes the connections of a context that is being destroyed.
    void forget(asio::execution_context& context);

private:
    void on_expiry() override;
    void drop_expired(time_point now);
    void set_timer();

    std::shared_ptr<const context_handle> home_;
    duration idle_timeout_;
    std::mutex mutex_;
    std::deque<held> idle_; // the oldest first
    time_point timer_set_for_ = never;
};

} // namespace breakwater::detail
