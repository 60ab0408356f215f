#pragma once

#include <breakwater/retry_budget.hpp>
#include <breakwater/time.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>

namespace breakwater::detail {

/// The balance of a retry budget, in millionths of an attempt.
class budget_account {
public:
    explicit budget_account(const retry_budget_options& options);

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

    std::int64_t earned_per_call_;
    double earned_per_second_;
    std::int64_t capacity_;
    std::atomic<std::int64_t> balance_;
    std::mutex spending_;
    time_point trickled_until_ = never;
};

} // namespace breakwater::detail
