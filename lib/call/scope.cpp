#include "scope.hpp"

#include "runtime/runtime.hpp"

#include <breakwater/detail/spawn.hpp>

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

/// Sits in the caller's cancellation slot. Either it or the call may end first.
class scope::link {
public:
    explicit link(scope* own) noexcept : scope_(own) {}
    link(const link&) = delete;
    link& operator=(const link&) = delete;
    ~link() { scope_->listening_to_ = {}; }

    void operator()(asio::cancellation_type type) const { scope_->owner().signal(type); }

private:
    scope* scope_;
};

[[gnu::noinline]] void scope::make(walk& owner, std::shared_ptr<scope>& made)
{
    made = std::make_shared<scope>(owner);
}

[[gnu::noinline]] void scope::make_state()
{
    setup_.state = asio::cancellation_state(slot(), watched_filter(&has_state_), pass_any_cancellation());
    has_state_ = true;
}

void scope::move_to(const asio::any_io_executor& executor, bool needs_strand)
{
    // A late message on the strand must not race with the call's next piece of work.
    if (!has_own_strand_ && (needs_strand || !home_))
        home_ = std::make_unique<asio::any_io_executor>(needs_strand ? strand_over(executor) : executor);
    has_own_strand_ = has_own_strand_ || needs_strand;
}

[[gnu::noinline]] void scope::link_to(asio::cancellation_slot from)
{
    from.emplace<link>(this);
    listening_to_ = from;
}

void scope::stop_listening() noexcept
{
    if (listening_to_.is_connected())
        asio::cancellation_slot(listening_to_).clear();
}

void scope::open(time_limit* limit)
{
    if (limit)
        owner().runtime().deadlines().set(*this, limit->next_signal());
    limit_ = limit;
    is_open_ = true;
}

void scope::close() noexcept
{
    is_open_ = false;
    if (std::exchange(limit_, nullptr))
        owner().runtime().deadlines().cancel(*this);
    stop_listening();
    // Whatever the work has left in its slot may refer to it.
    if (asio::cancellation_slot used = has_state_ ? setup_.state.slot() : slot();
        uses_asio_internals && used.has_handler()) [[unlikely]]
        used.clear();
}

void scope::cancel(asio::cancellation_type type)
{
    if (home_) {
        asio::dispatch(*home_, [self = lend(), type] {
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
    if (!uses_asio_internals)
        slot().clear();
    home_.reset();
    has_own_strand_ = false;
    return true;
}

void scope::ring()
{
    asio::post(executor(), [self = lend()] { self->signal_deadlines(); });
}

// Goes by the limits as they are now: the attempt that set the alarm may be over, and another begun.
void scope::signal_deadlines()
{
    if (!limit_)
        return;
    runtime& home = owner().runtime();
    const asio::cancellation_type due = limit_->take_signals(home.clock().now());
    home.deadlines().set(*this, limit_->next_signal());
    if (due != asio::cancellation_type::none)
        signal_.emit(due);
}

std::shared_ptr<scope> scope::lend()
{
    is_lent_.store(true, std::memory_order_relaxed);
    return shared_from_this();
}

} // namespace breakwater::detail
