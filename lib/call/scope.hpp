#pragma once

#include "runtime/deadline_queue.hpp"

#include <breakwater/detail/walk.hpp>
#include <breakwater/time_limit.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>

#include <atomic>
#include <memory>

namespace breakwater::detail {

/// The signal that cancels whatever a call is running, and the two things that emit it: the caller's
/// cancellation, and an alarm at the call's deadlines.
///
/// It is shared because a message on its way to the signal can outlive the call.
class scope final : public alarm, public std::enable_shared_from_this<scope> {
    struct closer {
        void operator()(scope* open) const noexcept { open->close(); }
    };

public:
    /// Closes a scope at the end of a block.
    using until_done = std::unique_ptr<scope, closer>;

    /// Listens to the caller for a block.
    class listening {
    public:
        listening(scope& own, asio::cancellation_slot from) : scope_(own) { scope_.listen(from); }
        listening(const listening&) = delete;
        listening& operator=(const listening&) = delete;
        ~listening() { scope_.stop_listening(); }

    private:
        scope& scope_;
    };

    explicit scope(walk& owner) noexcept : setup_{signal_.slot(), {}, &owner} {}
    static void make(walk& owner, std::shared_ptr<scope>& made);

    asio::cancellation_slot slot() const noexcept { return setup_.parent; }

    /// What puts a coroutine inside the scope, not cancelled. The last state serves again unless it was
    /// replaced.
    const cancellation_setup& fresh_setup(bool throws)
    {
        if (!has_state_) [[unlikely]]
            make_state();
        setup_.state.clear();
        setup_.throws = throws;
        return setup_;
    }

    /// Has the call's work spawned from now on.
    void move_to(const asio::any_io_executor& executor, bool needs_strand);
    bool has_own_strand() const noexcept { return has_own_strand_; }

    /// Where the call's work runs.
    const asio::any_io_executor& executor() const noexcept { return home_ ? *home_ : owner().get_executor(); }

    /// Passes cancellations of `from` to the call, until the scope is closed.
    void listen(asio::cancellation_slot from)
    {
        if (from.is_connected())
            link_to(from);
    }

    /// Call both on `executor()`.
    void open(time_limit* limit);
    void close() noexcept;

    /// Call on the caller's executor.
    void cancel(asio::cancellation_type type);

    bool is_clean() const noexcept { return !home_ && !is_lent_.load(std::memory_order_relaxed); }

    /// Readies it for another call. False if a message may still be on its way.
    bool recycle() noexcept;

private:
    class link;

    walk& owner() const noexcept { return *setup_.enclosing; }
    void link_to(asio::cancellation_slot from);
    void stop_listening() noexcept;
    void ring() override;
    void make_state();
    void signal_deadlines();
    std::shared_ptr<scope> lend();

    bool has_state_ = false;
    bool is_open_ = false;
    bool has_own_strand_ = false;
    std::atomic<bool> is_lent_ = false;
    asio::cancellation_signal signal_;
    cancellation_setup setup_;
    asio::cancellation_slot listening_to_;
    time_limit* limit_ = nullptr;
    std::unique_ptr<asio::any_io_executor> home_; // null while the work runs in place
};

} // namespace breakwater::detail
