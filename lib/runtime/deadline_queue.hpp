#pragma once

#include "context_clock.hpp"
#include "support/spin_lock.hpp"

#include <breakwater/context_handle.hpp>
#include <breakwater/detail/asio_internals.hpp>

#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

namespace breakwater::detail {

enum class sharing : bool { none, between_threads };

/// The deadlines of one context, behind one timer that does not hold `run()` open.
///
/// The timer is touched only for a deadline earlier than the one that it is armed for.
class deadline_queue {
public:
    deadline_queue(asio::execution_context& context, const context_clock& clock, sharing shared);

    /// Sets `entry` to expire at `at`, instead of when it was set to. With `never`, it only cancels.
    void set(timer_entry& entry, time_point at);

    /// Keeps `entry` where `visit_all` finds it, with no time to expire at.
    void keep_undated(timer_entry& entry) noexcept;
    void visit_all(const std::function<void(timer_entry&)>& visit);

    /// Once this returns, `entry` is not expiring and will not.
    void cancel(timer_entry& entry) noexcept;

    time_point earliest();
    void expire_due();

    /// Destroys the timer, which must not outlive the context.
    void shut_down();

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
        timer_links, std::remove_reference_t<decltype(std::declval<timer_links&>().*Member)>, Member>;
    using no_size = boost::intrusive::constant_time_size<false>;

    struct optional_lock {
        void lock() noexcept
        {
            if (shared == sharing::between_threads)
                real.lock();
        }
        void unlock() noexcept { real.unlock(); }

        sharing shared;
        spin_lock real{};
    };

    struct by_expiry {
        bool operator()(const timer_links& left, const timer_links& right) const noexcept
        {
            return left.expiry < right.expiry;
        }
    };

    void on_timer();
    std::int64_t batch_size(time_point now);
    timer_links* first() noexcept;
    void remove(timer_links& entry) noexcept;
    void rearm();

    optional_lock lists_lock_;
    // Calls with equal timeouts come in the order of their deadlines, and need no more than a list.
    boost::intrusive::list<timer_links, hook<&timer_links::in_order>, no_size> in_order_;
    decltype(in_order_) undated_;
    boost::intrusive::multiset<timer_links, hook<&timer_links::out_of_order>, no_size,
                               boost::intrusive::compare<by_expiry>>
        out_of_order_;
    time_point armed_for_ = never;
    const timer_links* expiring_ = nullptr;

    std::mutex expiry_mutex_;      // held while an entry expires
    time_point paused_at_ = never; // with entries still due

    std::mutex timer_mutex_;
    const context_clock& clock_;
    work_count work_;
    std::optional<asio::basic_waitable_timer<clock_type, asio::wait_traits<clock_type>, inline_executor>>
        timer_;
};

} // namespace breakwater::detail
