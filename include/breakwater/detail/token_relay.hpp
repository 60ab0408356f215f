#pragma once

#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/dispatch.hpp>

#include <memory>
#include <utility>

namespace breakwater::detail {

/// Carries cancellations from a handler's slot to a spawned coroutine, on the coroutine's executor.
///
/// Before Boost 1.86, `co_spawn` throws out of `run()` if it is cancelled before its coroutine has begun, and
/// queues a pointer that may dangle. So a cancellation waits here until the coroutine is ready for it.
template <class Executor>
class token_relay : public std::enable_shared_from_this<token_relay<Executor>> {
public:
    explicit token_relay(Executor executor) : executor_(std::move(executor)) {}

    void listen_to(boost::asio::cancellation_slot source)
    {
        if (!source.is_connected())
            return;
        // Weak, because the slot may outlive the call and its context.
        source.assign([weak = this->weak_from_this()](boost::asio::cancellation_type type) {
            if (const auto self = weak.lock())
                boost::asio::dispatch(self->executor_, [self, type] { self->pass_on(type); });
        });
    }

    boost::asio::cancellation_slot slot() noexcept { return signal_.slot(); }

    void open()
    {
        is_open_ = true;
        if (held_ != boost::asio::cancellation_type::none)
            signal_.emit(held_);
    }

    void close() noexcept { is_open_ = false; }

private:
    void pass_on(boost::asio::cancellation_type type)
    {
        if (is_open_)
            signal_.emit(type);
        else
            held_ |= type;
    }

    Executor executor_;
    boost::asio::cancellation_signal signal_;
    boost::asio::cancellation_type held_ = boost::asio::cancellation_type::none;
    bool is_open_ = false;
};

} // namespace breakwater::detail
