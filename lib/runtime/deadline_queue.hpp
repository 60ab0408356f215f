#pragma once

#include "context_clock.hpp"
#include "support/spin_lock.hpp"

#include <breakwater/detail/asio_internals.hpp>

#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>

#include <cstdint>
#include <mutex>
#include <utility>

namespace breakwater::detail {

/// An entry in a deadline queue. Cancel it before destroying it.
class alarm {
public:
    alarm() = default;
    alarm(const alarm&) = delete;
    alarm& operator=(const alarm&) = delete;
    virtual ~alarm() = default;

    /// Called under the queue's lock, on any of the context's threads, so it should only post.
    virtual void ring() = 0;

    friend bool operator<(const alarm& left, const alarm& right) noexcept { return left.at_ < right.at_; }

private:
    friend class deadline_queue;
    time_point at_;
    boost::intrusive::list_member_hook<> in_order_;
    boost::intrusive::set_member_hook<boost::intrusive::optimize_size<true>> out_of_order_;
};

/// All the deadlines of one context, behind one timer that does not hold `run()` open.
///
/// The timer is touched only for a deadline earlier than the one that it is armed for.
class deadline_queue {
public:
    deadline_queue(asio::execution_context& context, const context_clock& clock);

    /// Sets `entry` to ring at `at`, instead of when it was set to. With `never`, it only cancels.
    void set(alarm& entry, time_point at);

    /// Once this returns, `entry` is not ringing and will not.
    void cancel(alarm& entry) noexcept;

    time_point earliest();
    void ring_due();

private:
    // Adds no work of its own to the timer's wait, whatever the kind of context.
    struct inline_executor {
        asio::execution_context* context;

        asio::execution_context& query(asio::execution::context_t /*property*/) const noexcept
        {
            return *context;
        }
        bool operator==(const inline_executor&) const noexcept = default;

        template <class Function>
        void execute(Function function) const
        {
            function();
        }
    };

    template <auto Member>
    using hook = boost::intrusive::member_hook<
        alarm, std::remove_reference_t<decltype(std::declval<alarm&>().*Member)>, Member>;
    using no_size = boost::intrusive::constant_time_size<false>;

    std::int64_t batch_size(time_point now);
    alarm* first() noexcept;
    void insert_out_of_order(alarm& entry) noexcept;
    void remove_out_of_order(alarm& entry) noexcept;
    void remove(alarm& entry) noexcept;
    void arm(time_point at);
    void rest_if_empty() noexcept;

    spin_lock mutex_;
    // Calls with equal timeouts come in the order of their deadlines, and need no more than a list.
    boost::intrusive::list<alarm, hook<&alarm::in_order_>, no_size> in_order_;
    boost::intrusive::multiset<alarm, hook<&alarm::out_of_order_>, no_size> out_of_order_;
    time_point armed_for_ = never;
    time_point paused_at_ = never; // with entries still due
    const context_clock& clock_;
    work_count work_;
    asio::basic_waitable_timer<clock_type, asio::wait_traits<clock_type>, inline_executor> timer_;
};

} // namespace breakwater::detail
