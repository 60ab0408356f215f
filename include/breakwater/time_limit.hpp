#pragma once

#include <breakwater/call_context.hpp>

#include <boost/asio/cancellation_type.hpp>

#include <algorithm>
#include <string_view>

namespace breakwater {

namespace detail {
class scope;
}

/// A deadline on everything inside a stage, for as long as the stage keeps this as its local.
class time_limit {
public:
    /// What happens at the deadline.
    struct terms {
        std::string_view policy;
        asio::cancellation_type cancellation = asio::cancellation_type::terminal;
        duration grace{};         ///< From a gentler cancellation to the terminal one.
        bool is_per_call = false; ///< It is the caller's own, so missing it says nothing about the service.
    };

    /// The terms of `call_options::deadline`.
    static const terms per_call;

    /// `how` must outlive the limit.
    time_limit(call_context& call, time_point deadline, const terms& how)
        : call_(call),
          terms_(how),
          outer_(call.limit_),
          started_(call.now()),
          deadline_(deadline),
          next_signal_(deadline),
          waited_before_(call.waited_)
    {
        call.limit_ = this;
    }

    /// Stands in for `original` in a call that cannot refer to it.
    time_limit(call_context& call, const time_limit& original, const terms& how)
        : time_limit(call, original.deadline_, how)
    {
        started_ = original.started_;
        waited_before_ = original.waited_before_;
    }

    time_limit(const time_limit&) = delete;
    time_limit& operator=(const time_limit&) = delete;
    ~time_limit() { call_.limit_ = outer_; }

    time_point deadline() const noexcept { return deadline_; }

private:
    friend class call_context;
    friend class detail::forking;
    friend class detail::scope;
    friend class detail::walk;

    detail::origin origin() const noexcept { return {terms_.policy, call_.plan_->name}; }

    /// The limit that ends first, of this one and those around it.
    const time_limit& tightest() const noexcept
    {
        const time_limit* found = this;
        for (const time_limit* limit = outer_; limit; limit = limit->outer_)
            if (limit->deadline_ <= found->deadline_)
                found = limit;
        return *found;
    }

    bool is_per_call() const noexcept { return terms_.is_per_call; }

    /// Whether this limit, or one around it, is a timeout's and has passed.
    bool has_timed_out(time_point now) const noexcept
    {
        return (!is_per_call() && now >= deadline_) || (outer_ && outer_->has_timed_out(now));
    }

    /// Whether most of its time went on our own waits, for a call that has waited so long in all.
    bool went_on_waiting(duration waited) const noexcept
    {
        return waited - waited_before_ > (deadline_ - started_) / 2;
    }

    /// Whether `call` set this limit, rather than a guarded call around it.
    bool belongs_to(const call_context& call) const noexcept { return &call_ == &call; }

    /// When this limit, or one around it in the same call, next has a cancellation to send.
    time_point next_signal() const noexcept
    {
        const time_limit* outer = outer_in_call();
        return outer ? std::min(next_signal_, outer->next_signal()) : next_signal_;
    }

    /// The cancellations that those limits have due at `now`, which then count as sent.
    asio::cancellation_type take_signals(time_point now) noexcept;

    time_limit* outer_in_call() const noexcept
    {
        return outer_ && outer_->belongs_to(call_) ? outer_ : nullptr;
    }

    call_context& call_;
    const terms& terms_;
    time_limit* outer_;
    time_point started_;
    time_point deadline_;
    time_point next_signal_;
    duration waited_before_;
};

} // namespace breakwater
