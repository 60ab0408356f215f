#pragma once

#include "support/live_setting.hpp"

#include <breakwater/detail/walk.hpp>
#include <breakwater/retry_budget.hpp>
#include <breakwater/time.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>

namespace breakwater::detail {

/// The balance of a retry budget, in millionths of an attempt.
class budget_account {
public:
    explicit budget_account(const retry_budget_options& options);
    void update(const retry_budget_options& options);

    /// A call has reached the service. While all is well the account is full, and this only reads.
    void earn() noexcept
    {
        if (balance_.load(std::memory_order_relaxed) < capacity_)
            deposit(earned_per_call_);
    }

    /// Takes one attempt, if the balance has one.
    bool try_spend(time_point now);

private:
    static constexpr std::int64_t one_attempt = 1'000'000;

    void deposit(std::int64_t amount) noexcept;

    live<std::int64_t> earned_per_call_;
    live<std::int64_t> capacity_;
    std::atomic<std::int64_t> balance_ = 0;
    std::mutex spending_;
    double earned_per_second_ = 0;
    time_point trickled_until_ = never;
};

/// A stage's dealings with its budget.
class budget_user {
public:
    explicit budget_user(const std::optional<retry_budget>& given)
        : account_((given ? *given : retry_budget()).account())
    {
    }

    /// A call that has reached the service earns once, however many of its policies share the account.
    void earn(call_context& call, ending kind) const noexcept
    {
        const bool reached_service = kind == ending::success || kind == ending::failure;
        if (reached_service && account_ && walk::of(call).is_new_to(account_.get()))
            account_->earn();
    }

    bool try_spend(call_context& call, time_point now) const
    {
        if (!account_ || account_->try_spend(now))
            return true;
        call.report(event_kind::budget_exhausted);
        return false;
    }

private:
    std::shared_ptr<budget_account> account_;
};

} // namespace breakwater::detail
