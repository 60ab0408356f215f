#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>

namespace breakwater::detail {

/// The library's one way to suspend a coroutine and resume it. One coroutine waits, and one party, on any
/// thread, calls `set` or `drop`. Whichever of the two comes second acts.
class async_event {
public:
    bool is_set() const noexcept { return state_.load(std::memory_order_acquire) == state::set; }

    template <class Executor>
    boost::asio::awaitable<void, Executor> wait()
    {
        using token = boost::asio::use_awaitable_t<Executor>;
        static constexpr token use_awaitable{};
        return boost::asio::async_initiate<const token&, void()>(
            [this](auto handler) { this->park(std::move(handler)); }, use_awaitable);
    }

    /// Resumes the coroutine on this thread. The event may be gone when this returns.
    void set() { settle(state::set, verb::resume); }

    /// Destroys the coroutine, as when its context is destroyed.
    void drop() { settle(state::dropped, verb::destroy); }

    void reset() noexcept { state_.store(state::idle, std::memory_order_relaxed); }

private:
    enum class state : unsigned char { idle, awaited, set, dropped };
    enum class verb : unsigned char { resume, post, destroy };

    // Not `any_completion_handler`, which allocates, and takes over the coroutine's cancellation slot.
    template <class Handler>
    void park(Handler suspended)
    {
        static_assert(sizeof(Handler) <= sizeof(handler_) && alignof(Handler) <= alignof(void*));
        ::new (handler_.data()) Handler(std::move(suspended));
        act_ = [](void* storage, verb what) {
            Handler* const kept = std::launder(static_cast<Handler*>(storage));
            Handler taken = std::move(*kept);
            std::destroy_at(kept);
            if (what == verb::resume)
                taken();
            else if (what == verb::post)
                boost::asio::post(std::move(taken));
        };
        state seen = state::idle;
        // A post, because resuming here would deepen the stack with each call.
        if (!state_.compare_exchange_strong(seen, state::awaited, std::memory_order_acq_rel))
            act_(handler_.data(), seen == state::set ? verb::post : verb::destroy);
    }

    void settle(state next, verb what)
    {
        if (state_.exchange(next, std::memory_order_acq_rel) == state::awaited)
            act_(handler_.data(), what);
    }

    std::atomic<state> state_ = state::idle;
    void (*act_)(void*, verb) = nullptr;
    alignas(void*) std::array<std::byte, 2 * sizeof(void*)> handler_;
};

/// Told once that a coroutine has ended, or that it was destroyed first.
class end_listener {
public:
    virtual void on_end(bool was_destroyed) = 0;

protected:
    ~end_listener() = default;
};

/// The completion handler of a coroutine that the library starts.
class end_notifier {
public:
    explicit end_notifier(end_listener& listener) noexcept : listener_(&listener) {}
    void operator()(const std::exception_ptr& /*none*/ = {}) { listener_.release()->on_end(false); }

private:
    struct notify_destroyed {
        void operator()(end_listener* listener) const noexcept { listener->on_end(true); }
    };

    std::unique_ptr<end_listener, notify_destroyed> listener_;
};

/// An event that the end of a coroutine sets.
class end_event final : public async_event, public end_listener {
public:
    void on_end(bool was_destroyed) override { was_destroyed ? drop() : set(); }
};

} // namespace breakwater::detail
