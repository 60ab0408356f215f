#include "support/live_setting.hpp"
#include "support/sharded_counter.hpp"

#include <breakwater/call_context.hpp>
#include <breakwater/option_visitor.hpp>
#include <breakwater/retry_budget.hpp>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <stdexcept>

namespace breakwater {

/// The balance of a retry budget, in millionths of an attempt.
class detail::budget_account {
public:
    explicit budget_account(const retry_budget_options& options)
    {
        update(options);
        balance_ = options.allowance.get() * one_attempt;
    }

    void update(const retry_budget_options& options)
    {
        checked_options("retry_budget", options);
        const std::lock_guard lock(spending_);
        earned_per_call_ = std::llround(options.ratio * one_attempt);
        earned_per_second_ = options.per_second * one_attempt;
        capacity_ = options.capacity.get() * one_attempt;
        deposit(0);
    }

    void count_claims(std::int64_t change) noexcept { claims_.add(change); }

    bool is_full() const noexcept { return balance_.load(std::memory_order_relaxed) >= capacity_; }
    void earn() noexcept { deposit(earned_per_call_); }

    bool try_spend(time_point now, retry_budget::funds from)
    {
        const std::lock_guard lock(spending_);
        trickle_until(now);
        const std::int64_t credit =
            from == retry_budget::funds::saved ? 0 : claims_.total() * earned_per_call_;
        if (balance_.load(std::memory_order_relaxed) + credit < one_attempt)
            return false;
        balance_.fetch_sub(one_attempt, std::memory_order_relaxed);
        return true;
    }

private:
    static constexpr std::int64_t one_attempt = 1'000'000;

    void deposit(std::int64_t amount) noexcept
    {
        std::int64_t balance = balance_.load(std::memory_order_relaxed);
        while (!balance_.compare_exchange_weak(balance, std::min(balance + amount, capacity_.get()),
                                               std::memory_order_relaxed)) {
        }
    }

    void trickle_until(time_point now) noexcept
    {
        if (trickled_until_ == never)
            trickled_until_ = now;
        const double trickle =
            std::chrono::duration<double>(now - trickled_until_).count() * earned_per_second_;
        // Less than a unit is left to grow, so that frequent visits do not round the trickle away.
        if (trickle >= 1) {
            const std::int64_t room = capacity_ - balance_.load(std::memory_order_relaxed);
            deposit(std::llround(std::min(trickle, static_cast<double>(room))));
            trickled_until_ = now;
        }
    }

    sharded_counter claims_;
    live<std::int64_t> earned_per_call_;
    live<std::int64_t> capacity_;
    std::atomic<std::int64_t> balance_ = 0; // negative while attempts have been borrowed
    std::mutex spending_;
    double earned_per_second_ = 0;
    time_point trickled_until_ = never;
};

retry_budget::retry_budget(const retry_budget_options& options)
    : account_(std::make_shared<detail::budget_account>(options))
{
}

void retry_budget::update(const retry_budget_options& options) const
{
    if (!account_)
        throw std::invalid_argument("breakwater: an unlimited retry_budget has no options to update");
    account_->update(options);
}

bool retry_budget::try_spend(call_context& call, funds from) const
{
    if (!account_ || account_->try_spend(call.now(), from))
        return true;
    call.report(event_kind::budget_exhausted);
    return false;
}

retry_budget::claim::claim(const retry_budget& budget) noexcept : account_(budget.account_.get())
{
    if (account_)
        account_->count_claims(1);
}

void retry_budget::claim::earn(call_context& call, ending kind)
{
    if (!account_)
        return;
    // A failure is noted even if the account is full, so that the retry which follows earns nothing.
    const bool may_earn = kind == ending::failure || (kind == ending::success && !account_->is_full());
    if (may_earn && call.is_first_time(account_))
        account_->earn();
    withdraw();
}

void retry_budget::claim::withdraw() noexcept
{
    std::exchange(account_, nullptr)->count_claims(-1);
}

} // namespace breakwater
