#pragma once

#include <breakwater/subscription.hpp>

#include <functional>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <utility>
#include <vector>

namespace breakwater::detail {

/// Listeners that may throw, subscribe and unsubscribe while they are being called. Copies share them.
template <class Event>
class listener_list {
public:
    subscription add(std::function<void(const Event&)> function)
    {
        if (!function)
            throw std::invalid_argument("breakwater: a listener must not be empty");
        auto added = std::make_shared<listener>();
        added->function = std::move(function);
        {
            const std::lock_guard lock(state_->mutex);
            state_->listeners.push_back(added);
        }
        return subscription(
            [list = std::weak_ptr(state_), entry = std::weak_ptr(added)] { remove(list, entry); });
    }

    bool empty() const
    {
        const std::lock_guard lock(state_->mutex);
        return state_->listeners.empty();
    }

    void notify(const Event& event) const
    {
        for (const auto& each : current()) {
            const std::lock_guard lock(each->running);
            try {
                if (!each->is_removed)
                    each->function(event);
            } catch (...) { // NOLINT(bugprone-empty-catch): one listener's fault must not reach the rest
            }
        }
    }

private:
    struct listener {
        std::recursive_mutex running; // recursive, so that a listener can remove itself
        std::function<void(const Event&)> function;
        bool is_removed = false;
    };

    struct state {
        std::mutex mutex;
        std::vector<std::shared_ptr<listener>> listeners;
    };

    std::vector<std::shared_ptr<listener>> current() const
    {
        const std::lock_guard lock(state_->mutex);
        return state_->listeners;
    }

    static void remove(const std::weak_ptr<state>& list, const std::weak_ptr<listener>& entry)
    {
        const std::shared_ptr<listener> removed = entry.lock();
        if (!removed)
            return;
        if (const std::shared_ptr<state> shared = list.lock()) {
            const std::lock_guard lock(shared->mutex);
            std::erase(shared->listeners, removed);
        }
        const std::lock_guard lock(removed->running);
        removed->is_removed = true;
    }

    std::shared_ptr<state> state_ = std::make_shared<state>();
};

} // namespace breakwater::detail
