#include "scope.hpp"

#include "runtime/runtime.hpp"

#include <breakwater/detail/walk.hpp>

#include <boost/asio/dispatch.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>

namespace breakwater::detail {
namespace {

asio::any_io_executor strand_over(const asio::any_io_executor& executor)
{
    // This one is small enough for `any_io_executor` to hold without allocating.
    if (const auto* plain = executor.target<asio::io_context::executor_type>())
        return asio::make_strand(*plain);
    return asio::make_strand(executor);
}

// Lets everything through, and says when the state that it is in has gone.
struct watched_filter {
    explicit watched_filter(bool* flag) noexcept : is_there(flag) {}
    watched_filter(const watched_filter&) = default;
    watched_filter& operator=(const watched_filter&) = delete;
    ~watched_filter() { *is_there = false; }

    asio::cancellation_type operator()(asio::cancellation_type type) const noexcept { return type; }

    bool* is_there;
};

} // namespace

[[gnu::noinline]] std::shared_ptr<scope> scope::make(walk& owner)
{
    return std::make_shared<scope>(owner);
}

[[gnu::noinline]] void scope::make_state()
{
    state_ = asio::cancellation_state(signal_.slot(), watched_filter(&has_state_), pass_any_cancellation());
    has_state_ = true;
}

void scope::spawn_on(const asio::any_io_executor& executor, bool needs_strand)
{
    // A late message on the strand must not race with the call's next piece of work.
    if (has_own_strand_)
        return;
    home_ = needs_strand ? strand_over(executor) : executor;
    has_own_strand_ = needs_strand;
}

void scope::open(walk& call, time_limit* limit)
{
    if (limit) {
        runtime_ = &call.runtime();
        executor_ = home_ ? &home_ : &call.get_executor();
        runtime_->deadlines().set(*this, limit->next_signal());
    }
    limit_ = limit;
    is_open_ = true;
}

void scope::close() noexcept
{
    is_open_ = false;
    if (std::exchange(limit_, nullptr))
        runtime_->deadlines().cancel(*this);
}

void scope::cancel(asio::cancellation_type type)
{
    if (home_) {
        asio::dispatch(home_, [self = lend(), type] {
            if (self->is_open_)
                self->signal_.emit(type);
        });
    } else if (is_open_) {
        signal_.emit(type);
    }
}

bool scope::recycle() noexcept
{
    if (is_lent_.load(std::memory_order_relaxed))
        return false;
    if (home_) {
        signal_.slot().clear();
        home_ = nullptr;
        has_own_strand_ = false;
    }
    return true;
}

void scope::ring()
{
    asio::post(*executor_, [self = lend()] { self->signal_deadlines(); });
}

// Goes by the limits as they are now: the attempt that set the alarm may be over, and another begun.
void scope::signal_deadlines()
{
    if (!limit_)
        return;
    const asio::cancellation_type due = limit_->take_signals(runtime_->clock().now());
    runtime_->deadlines().set(*this, limit_->next_signal());
    if (due != asio::cancellation_type::none)
        signal_.emit(due);
}

std::shared_ptr<scope> scope::lend()
{
    is_lent_.store(true, std::memory_order_relaxed);
    return shared_from_this();
}

} // namespace breakwater::detail
