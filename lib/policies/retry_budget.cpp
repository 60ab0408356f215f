#include "budget_account.hpp"
#include "option_list.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace breakwater {
namespace detail {
budget_account::budget_account(const retry_budget_options& options)
{
    update(options);
    balance_ = options.allowance.get() * one_attempt;
}

void budget_account::update(const retry_budget_options& options)
{
    checked("retry_budget", options);
    const std::lock_guard lock(spending_);
    earned_per_call_ = std::llround(options.ratio * one_attempt);
    earned_per_second_ = options.per_second * one_attempt;
    capacity_ = options.capacity.get() * one_attempt;
    deposit(0);
}

void budget_account::deposit(std::int64_t amount) noexcept
{
    std::int64_t balance = balance_.load(std::memory_order_relaxed);
    while (!balance_.compare_exchange_weak(balance, std::min(balance + amount, capacity_.get()),
                                           std::memory_order_relaxed)) {
    }
}

bool budget_account::try_spend(time_point now)
{
    const std::lock_guard lock(spending_);
    if (trickled_until_ == never)
        trickled_until_ = now;
    const double trickle = std::chrono::duration<double>(now - trickled_until_).count() * earned_per_second_;
    // Less than a unit is left to grow, so that frequent visits do not round the trickle away.
    if (trickle >= 1) {
        deposit(std::llround(std::min(trickle, static_cast<double>(capacity_.get()))));
        trickled_until_ = now;
    }
    if (balance_.load(std::memory_order_relaxed) < one_attempt)
        return false;
    balance_.fetch_sub(one_attempt, std::memory_order_relaxed);
    return true;
}

} // namespace detail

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

} // namespace breakwater
