#pragma once

#include <breakwater/options.hpp>

#include <memory>

namespace breakwater {

namespace detail {
class budget_account;
}

struct retry_budget_options {
    /// The extra attempts that each call earns. Default: 0.2, for 20% more load in a total outage.
    double ratio = 0.2;

    /// The extra attempts that it starts with. Default: 100.
    count allowance = 100;

    /// The extra attempts that it gains each second, so that rare calls can be retried. Default: 10.
    double per_second = 10;

    /// The most that it saves up. Default: 100.
    count capacity = 100;
};

/// Bounds the load that extra attempts add. Copies share one balance.
class retry_budget {
public:
    explicit retry_budget(const retry_budget_options& options = {});

    /// A budget that never runs out.
    static retry_budget unlimited() { return retry_budget(std::shared_ptr<detail::budget_account>()); }

    /// Changes how it earns and how much it saves. The balance stays, within the new capacity.
    void update(const retry_budget_options& options) const;

    /// For policies. Null if unlimited.
    const std::shared_ptr<detail::budget_account>& account() const noexcept { return account_; }

private:
    explicit retry_budget(std::shared_ptr<detail::budget_account> account) : account_(std::move(account)) {}

    std::shared_ptr<detail::budget_account> account_;
};

} // namespace breakwater
