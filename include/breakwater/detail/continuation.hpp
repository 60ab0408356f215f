#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <optional>
#include <utility>

namespace breakwater::detail {

/// A suspended coroutine, or none. Destroying it destroys the coroutine.
///
/// Not `any_completion_handler`, which allocates, and takes over the coroutine's cancellation slot.
template <class Executor>
class basic_continuation {
    using token = boost::asio::use_awaitable_t<Executor>;
    using handler = typename boost::asio::async_result<token, void()>::handler_type;

    static constexpr token use_awaitable{};

public:
    /// Suspends the awaiting coroutine and hands it to `keep`.
    template <class Keep>
    static boost::asio::awaitable<void, Executor> suspend(Keep keep)
    {
        return boost::asio::async_initiate<const token&, void()>(
            [keep](handler suspended) { keep(basic_continuation(std::move(suspended))); }, use_awaitable);
    }

    basic_continuation() = default;
    basic_continuation(basic_continuation&& other) noexcept : handler_(std::move(other.handler_))
    {
        other.handler_.reset();
    }
    ~basic_continuation() = default;

    basic_continuation& operator=(basic_continuation&& other) noexcept
    {
        handler_.reset();
        if (other.handler_)
            handler_.emplace(std::move(*other.handler_));
        other.handler_.reset();
        return *this;
    }

    explicit operator bool() const noexcept { return handler_.has_value(); }

    /// Runs the coroutine, if there is one, on this thread.
    void resume()
    {
        basic_continuation taken = std::move(*this);
        if (taken.handler_)
            (*taken.handler_)();
    }

    /// Has its executor run it.
    void resume_later()
    {
        basic_continuation taken = std::move(*this);
        boost::asio::post(std::move(*taken.handler_));
    }

private:
    explicit basic_continuation(handler suspended) : handler_(std::move(suspended)) {}

    std::optional<handler> handler_;
};

using continuation = basic_continuation<boost::asio::any_io_executor>;

} // namespace breakwater::detail
