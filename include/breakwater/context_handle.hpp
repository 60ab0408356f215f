#pragma once

#include <breakwater/options.hpp>
#include <breakwater/time.hpp>

#include <boost/intrusive/list_hook.hpp>
#include <boost/intrusive/set_hook.hpp>

#include <functional>
#include <memory>

namespace breakwater {

namespace detail {

class context_service;

/// How a deadline queue holds a `timer_entry`.
struct timer_links {
    time_point expiry;
    boost::intrusive::list_member_hook<> in_order;
    boost::intrusive::set_member_hook<boost::intrusive::optimize_size<true>> out_of_order;
};

/// A `context_handle`'s executors, which its context takes back when it is destroyed.
struct handle_executors : boost::intrusive::list_base_hook<> {
    asio::any_io_executor inner;
    asio::any_io_executor strand; // made when it is first used
};

} // namespace detail

/// Something to do at a certain time. It does not keep `run()` from returning. Cancel it before destroying
/// it.
class timer_entry : public detail::timer_links {
public:
    timer_entry() = default;
    timer_entry(const timer_entry&) = delete;
    timer_entry& operator=(const timer_entry&) = delete;

    /// Called on any of the context's threads, and holds up its other timers, so it should only post.
    virtual void on_expiry() = 0;

protected:
    ~timer_entry() = default;
};

/// The clock, the randomness, the timers and a strand of the context that a policy was made with.
///
/// A call on another context may keep the policy alive for longer than its own context. So this stays safe to
/// use when that context has been destroyed: timers and posts then do nothing.
class context_handle {
public:
    explicit context_handle(const executor_arg& executor);
    context_handle(const context_handle&) = delete;
    context_handle& operator=(const context_handle&) = delete;
    ~context_handle();

    time_point now() const noexcept;

    /// `now() >= moment`, at a fraction of the cost while `moment` is far off.
    bool has_reached(time_point moment) const noexcept;

    /// The time as of the system's last timer tick, a few milliseconds ago. It is cheap to read.
    time_point coarse_now() const noexcept;

    /// A number in [0, 1).
    double random() const;

    /// Sets `entry` to expire at `at`, instead of when it was set to. With `never`, it only cancels.
    void set_timer(timer_entry& entry, time_point at) const;

    /// Once this returns, `on_expiry` is not running and will not run.
    void cancel_timer(timer_entry& entry) const noexcept;

    /// Runs `function` on this handle's own strand.
    void post(std::function<void()> function);
    asio::any_io_executor strand();

private:
    std::shared_ptr<detail::context_service> service_;
    detail::handle_executors executors_;
};

} // namespace breakwater
