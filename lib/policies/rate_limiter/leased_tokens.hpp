#pragma once

#include "policies/common/fleet_link.hpp"

namespace breakwater::detail {

/// A rate limiter's tokens in a fleet. They are leased from the store. When the store has been silent for
/// longer than it was promised, they come at this instance's share of the rate instead.
class leased_tokens {
public:
    leased_tokens(std::shared_ptr<quota_peers> peers, std::int64_t limit, duration per,
                  std::int64_t burst) noexcept;
    leased_tokens(const leased_tokens&) = delete;
    leased_tokens& operator=(const leased_tokens&) = delete;
    ~leased_tokens();

    quota_peers& peers() const noexcept { return *peers_; }

    /// When there will be `cost` tokens after `ahead` have gone to others. Until a lease has come, that is a
    /// guess.
    time_point ready_at(std::int64_t cost, time_point now, std::int64_t ahead)
    {
        return static_cast<double>(ahead + cost) <= held_ ? time_point::min()
                                                          : when_lacking(cost, now, ahead);
    }

    /// Whether the store probably has the tokens, so that a call should wait for them whatever its
    /// `max_wait`.
    bool is_worth_a_lease(std::int64_t needed, time_point now) const noexcept;
    bool is_alone(time_point now) const noexcept { return now >= alone_from_; }

    void take(std::int64_t cost, time_point now)
    {
        if (is_alone(now)) [[unlikely]]
            accrue(now, cost);
        held_ -= static_cast<double>(cost);
        since_asked_.taken += cost;
        if (held_ < low_water_) [[unlikely]]
            ask_for_more();
    }

    /// While the store answers, it has all that there is to know.
    bool is_at_rest(time_point now) noexcept;
    void update(std::int64_t limit, duration per, std::int64_t burst, time_point now) noexcept;

    quota_holder::account begin_lease(time_point now, duration speaks_within, std::int64_t wanted) noexcept;
    void end_lease(const quota_holder::lease& given, time_point now, std::int64_t wanted);
    void carry_on_alone(time_point now) noexcept;
    std::int64_t give_up_holding() noexcept;

private:
    enum class standing : unsigned char {
        unknown_to_store,
        borrowing, ///< The store does not know of it and does not answer, so it has assumed a share.
        has_holding,
    };

    time_point when_lacking(std::int64_t cost, time_point now, std::int64_t ahead);
    void accrue(time_point now, std::int64_t cost) noexcept;
    void ask_for_more();
    time_point after_tokens(time_point from, double tokens, double share) const noexcept;

    std::shared_ptr<quota_peers> peers_;
    quota_holder::account since_asked_;
    standing standing_ = standing::unknown_to_store;
    double held_ = 0;
    double low_water_ = 0;
    double allowance_ = 0;
    double share_ = 0;
    double left_in_store_;
    time_point leased_at_;
    time_point next_lease_at_ = time_point::min();
    time_point alone_from_ = never;
    time_point accrued_until_;
    time_point promised_until_;
};

} // namespace breakwater::detail
