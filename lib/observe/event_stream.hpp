#pragma once

#include "support/listener_list.hpp"

#include <breakwater/context_handle.hpp>
#include <breakwater/event.hpp>

#include <atomic>
#include <memory>

namespace breakwater::detail {

/// Carries events from the calls that cause them to listeners on a strand, so that no listener holds up a
/// call.
class event_stream : public std::enable_shared_from_this<event_stream> {
public:
    explicit event_stream(const boost::asio::any_io_executor& executor) : home_(executor) {}

    subscription subscribe(std::function<void(const event&)> listener)
    {
        return listeners_.add(std::move(listener));
    }
    time_point now() const noexcept { return home_.now(); }
    std::uint64_t dropped() const noexcept { return dropped_; }

    void publish(const event& happened)
    {
        if (listeners_.empty())
            return;
        // A flood of rejections must not crowd out the change of state that explains it.
        if (backlog_ >= (happened.change ? 2 * max_backlog : max_backlog)) {
            ++dropped_;
            return;
        }
        ++backlog_;
        home_.post([self = shared_from_this(), happened] {
            --self->backlog_;
            self->listeners_.notify(happened);
        });
    }

private:
    static constexpr int max_backlog = 10'000;

    context_handle home_;
    listener_list<event> listeners_;
    std::atomic<int> backlog_ = 0;
    std::atomic<std::uint64_t> dropped_ = 0;
};

} // namespace breakwater::detail
