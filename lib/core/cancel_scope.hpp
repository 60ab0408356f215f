#pragma once

#include "runtime/context_service.hpp"

#include <breakwater/call_context.hpp>
#include <breakwater/context_handle.hpp>

#include <boost/asio/cancellation_signal.hpp>

#include <atomic>

namespace breakwater::detail {

/// Cancels whatever a call is running. Three things make it do so: a cancellation of the caller, a timer at
/// the call's own deadlines, and a drain that has run out of time.
///
/// It is reference-counted, because a message on its way to it can outlive the call.
class cancel_scope final : public timer_entry {
public:
    cancel_scope() noexcept : setup_{signal_.slot(), {}} {}

    static cancel_scope& of(execution& call) { return call.scope ? *call.scope : attach_to(call); }

    /// Call it when the call is destroyed.
    void release() noexcept;

    /// Passes the caller's cancellations to the call. Asio undoes this each time that the driver resumes.
    void listen()
    {
        if (call_->caller_state.slot().is_connected() && !listening_to_.is_connected())
            link();
    }

    /// The call is moving to `strand`, so cancellations must follow it there.
    void forward_to(const asio::any_io_executor& strand) noexcept { strand_ = &strand; }

    /// The call has finished on its strand. Messages that are still on their way must not touch it.
    void ignore_messages() noexcept { call_ = nullptr; }

    /// Sets the timer for the next cancellation that the call's deadlines need, or for `also`.
    void arm(time_point also = never);

    /// Arms the timer, and gives the setup for an attempt, which is not cancelled yet.
    cancellation_setup& open();

    /// Ends `open` or `arm`.
    void close() noexcept;

    /// Cancels the call's attempt, wait or tasks. Call it on the call's executor.
    void signal(asio::cancellation_type type);

    /// Whether the running attempt has seen a cancellation.
    bool has_reached_attempt() const noexcept { return has_reached_attempt_; }
    void note_reached_attempt() noexcept { has_reached_attempt_ = true; }

    /// Has the call's executor look at its deadlines and its tasks.
    void post_review();

    /// Whether a drain can cancel the call even without a deadline. That is safe only on a serial executor.
    static bool is_reached_by_drain(execution& call)
    {
        return call.stages->drain && call.fsm.floor() == 0 &&
               (call.runs_on == executor_kind::serial || call.service().runs_serially(*call.executor));
    }

    /// A drain calls this for every timer.
    static void review_if_out_of_time(timer_entry& entry);

    cancel_scope* next_spare = nullptr;

private:
    class caller_link;

    struct drop_reference {
        void operator()(cancel_scope* scope) const noexcept;
    };
    using reference = std::unique_ptr<cancel_scope, drop_reference>;

    static cancel_scope& attach_to(execution& call);
    reference share() noexcept;
    void link();
    deadline_queue& queue() noexcept;
    void on_expiry() override { post_review(); }
    void review();

    execution* call_ = nullptr;
    const asio::any_io_executor* strand_ = nullptr;
    deadline_queue* armed_in_ = nullptr;
    std::atomic<int> references_ = 1;
    bool has_reached_attempt_ = false;
    bool has_state_ = false; // false once an attempt has reset its cancellation state
    asio::cancellation_signal signal_;
    cancellation_setup setup_;
    asio::cancellation_slot listening_to_;
};

} // namespace breakwater::detail
