#pragma once

#include "runtime/deadline_queue.hpp"

#include <breakwater/detail/spawn.hpp>
#include <breakwater/time_limit.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>

#include <atomic>
#include <memory>

namespace breakwater::detail {

/// The signal that cancels whatever a call is running, and the alarm that emits it at the call's deadlines.
///
/// It is shared because a message on its way to the signal can outlive the call.
class scope final : public alarm, public std::enable_shared_from_this<scope> {
public:
    explicit scope(walk& owner) : membership_(signal_.slot(), uses_asio_internals ? &owner : nullptr) {}

    static std::shared_ptr<scope> make(walk& owner);

    asio::cancellation_slot slot() noexcept { return signal_.slot(); }

    /// A cancellation state on `slot()`, not cancelled. The last one serves again unless it was replaced.
    asio::cancellation_state fresh_state()
    {
        if (!has_state_) [[unlikely]]
            make_state();
        state_.clear();
        return state_;
    }

    /// Where the call's work is spawned. Empty while it runs in place.
    const asio::any_io_executor& home() const noexcept { return home_; }
    bool has_own_strand() const noexcept { return has_own_strand_; }
    void spawn_on(const asio::any_io_executor& executor, bool needs_strand);

    /// Call both on the executor of the work that the scope is around.
    void open(walk& call, time_limit* limit);
    void close() noexcept;

    struct closer {
        void operator()(scope* open) const noexcept { open->close(); }
    };

    /// Call on the caller's executor.
    void cancel(asio::cancellation_type type);

    bool is_clean() const noexcept { return !home_ && !is_lent_.load(std::memory_order_relaxed); }

    /// Readies it for another call. False if a message may still be on its way.
    bool recycle() noexcept;

private:
    void ring() override;
    void make_state();
    void signal_deadlines();
    std::shared_ptr<scope> lend();

    bool has_state_ = false;
    asio::cancellation_state state_;
    asio::cancellation_signal signal_;
    scope_membership membership_;
    time_limit* limit_ = nullptr;
    runtime* runtime_ = nullptr;
    const asio::any_io_executor* executor_ = nullptr;
    bool is_open_ = false;
    bool has_own_strand_ = false;
    std::atomic<bool> is_lent_ = false;
    asio::any_io_executor home_;
};

} // namespace breakwater::detail
