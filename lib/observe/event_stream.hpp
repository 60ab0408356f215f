#pragma once

#include "support/listener_list.hpp"

#include <breakwater/context_handle.hpp>
#include <breakwater/history.hpp>

#include <atomic>
#include <memory>
#include <mutex>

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

    void publish_reload(const event& happened)
    {
        constexpr std::size_t most_kept = 20;
        std::unique_lock lock(reloads_mutex_);
        ++(happened.kind == event_kind::settings_applied ? reloads_.applied : reloads_.refused);
        reloads_.latest.insert(reloads_.latest.begin(), happened);
        reloads_.latest.resize(std::min(reloads_.latest.size(), most_kept));
        lock.unlock();
        publish(happened);
    }

    reload_history reloads() const
    {
        const std::lock_guard lock(reloads_mutex_);
        return reloads_;
    }

private:
    static constexpr int max_backlog = 10'000;

    context_handle home_;
    listener_list<event> listeners_;
    std::atomic<int> backlog_ = 0;
    std::atomic<std::uint64_t> dropped_ = 0;
    mutable std::mutex reloads_mutex_;
    reload_history reloads_;
};

} // namespace breakwater::detail
