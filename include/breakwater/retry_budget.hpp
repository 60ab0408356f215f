#pragma once

#include <breakwater/failure.hpp>
#include <breakwater/options.hpp>

#include <memory>

namespace breakwater {

class call_context;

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

void list_options(option_visitor& visitor, retry_budget_options& options);

/// Bounds the load that extra attempts add. Copies share one balance.
class retry_budget {
public:
    class claim;

    /// An attempt in place of one that failed may borrow what the calls in flight will earn. One beside an
    /// attempt that is slow should not, because many calls in flight may be why it is slow.
    enum class funds : bool { saved, saved_or_borrowed };

    explicit retry_budget(const retry_budget_options& options = {});

    // Copies even when moved from, so that no budget becomes unlimited by accident.
    retry_budget(const retry_budget&) = default;
    retry_budget& operator=(const retry_budget&) = default;
    ~retry_budget() = default;

    /// A budget that never runs out.
    static retry_budget unlimited() { return retry_budget(std::shared_ptr<detail::budget_account>()); }

    /// Changes how it earns and how much it saves. The balance stays, within the new capacity.
    void update(const retry_budget_options& options) const;

    /// For stages: takes one extra attempt, or reports `budget_exhausted` and gives false.
    bool try_spend(call_context& call, funds from = funds::saved_or_borrowed) const;

private:
    explicit retry_budget(std::shared_ptr<detail::budget_account> account) : account_(std::move(account)) {}

    std::shared_ptr<detail::budget_account> account_;
};

/// One call's part in a budget, for a stage to keep in its local. Until the call's first attempt has ended,
/// other calls may borrow what it will earn. So a burst can retry its quick failures before its successes
/// come back.
class retry_budget::claim {
public:
    static constexpr bool ends_with_call = true;

    /// `budget` must outlive the claim.
    explicit claim(const retry_budget& budget) noexcept;
    claim(const claim&) = delete;
    claim& operator=(const claim&) = delete;

    ~claim()
    {
        if (account_)
            withdraw();
    }

    /// Call it when an attempt has ended as `kind`. A call that reached the service earns once, however many
    /// of its policies share the budget.
    void earn(call_context& call, ending kind);

private:
    void withdraw() noexcept;

    detail::budget_account* account_;
};

} // namespace breakwater
