#pragma once

#include "policies/common/fleet_link.hpp"
#include "token_bucket.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace breakwater::detail {

/// Where a rate limiter's tokens come from: its own bucket, or in a fleet, batches leased from the store,
/// with the bucket as its share for when the store does not answer.
class token_supply {
public:
    token_supply(std::int64_t limit, duration per, std::int64_t burst)
        : limit_(limit), per_(per), burst_(burst), bucket_(limit, per, burst), overflow_(bucket_)
    {
    }

    bool is_full(time_point now) const noexcept { return bucket_.is_full(now); }

    /// When there will be `cost` tokens after `ahead` have gone to others; while it waits for a lease, a
    /// guess.
    time_point ready_at(std::int64_t cost, time_point now, std::int64_t ahead = 0) noexcept
    {
        if (ahead + cost <= leased_)
            return time_point::min();
        return peers_ ? ready_in_fleet(cost, now, ahead) : bucket_.ready_at(ahead + cost);
    }

    void take(std::int64_t cost, time_point at)
    {
        if (cost <= leased_)
            leased_ -= cost;
        else
            take_from_bucket(cost, at);
        if (leased_ < low_water_)
            ask_for_more();
    }

    void update(std::int64_t limit, duration per, std::int64_t burst, time_point now) noexcept
    {
        limit_ = limit;
        per_ = per;
        burst_ = burst;
        leased_ = std::min(leased_, burst);
        const token_bucket before = bucket_;
        const long double owed = before.spent(now) + overflow_.spent(now);
        resize_bucket(now);
        bucket_.set_spent(owed, now);
        // What a smaller bucket cannot hold stays spent, in case a later update makes the bucket larger
        // again.
        overflow_ = overflow_.is_full(now) ? before.refilled() : overflow_.refilled();
        overflow_.set_spent(owed - bucket_.spent(now), now);
    }

    void join(quota_peers& peers, time_point now) noexcept
    {
        peers_ = &peers;
        share_ = peers.first_share();
        resize_bucket(now);
    }

    quota_holder::account begin_lease(time_point now) noexcept
    {
        alone_from_ = std::min(alone_from_, later(now, patience));
        return {limit_, per_, burst_, leased_, std::exchange(largest_cost_, 0), std::exchange(borrowed_, 0)};
    }

    void end_lease(const quota_holder::lease& given, time_point now)
    {
        alone_from_ = never;
        leased_ += given.tokens;
        low_water_ = given.low_water;
        share_ = given.share;
        next_lease_at_ = later(now, given.pause);
        left_in_store_ = given.left_in_store;
        leased_at_ = now;
        resize_bucket(now);
        if (leased_ < low_water_)
            ask_for_more();
    }

    void carry_on_alone() noexcept { alone_from_ = time_point::min(); }

private:
    // How long a lease may take before calls draw on the share.
    static constexpr duration patience = std::chrono::milliseconds(50);
    static constexpr duration shortest_lease = std::chrono::milliseconds(1);

    void ask_for_more()
    {
        low_water_ = 0;
        peers_->want_tokens();
    }

    void take_from_bucket(std::int64_t cost, time_point at) noexcept
    {
        // A cost above a small share's burst is paid for by a longer wait afterwards.
        bucket_.take(cost, at);
        if (peers_ && alone_from_ != time_point::min())
            borrowed_ += cost;
    }

    [[gnu::noinline]] time_point ready_in_fleet(std::int64_t cost, time_point now,
                                                std::int64_t ahead) noexcept
    {
        if (now >= alone_from_)
            return bucket_.ready_at(ahead + std::min(cost, bucket_.burst()));
        // The store may be stuck in an exchange that is another policy's.
        alone_from_ = std::min(alone_from_, later(std::max(now, next_lease_at_), patience));
        if (std::exchange(largest_cost_, std::max(largest_cost_, cost)) == 0)
            ask_for_more();
        const double lacking = std::max(0.0, static_cast<double>(ahead + cost - leased_) - left_in_store_);
        const time_point in_store =
            later(leased_at_, time_span(per_ * (lacking / static_cast<double>(limit_))).get());
        return std::max(in_store, later(now, std::clamp(next_lease_at_ - now, shortest_lease, patience)));
    }

    void resize_bucket(time_point now) noexcept
    {
        const duration per = peers_ ? time_span(per_ / share_).get() : per_;
        token_bucket next(limit_, per,
                          std::max<std::int64_t>(1, std::llround(static_cast<double>(burst_) * share_)));
        next.set_spent(bucket_.spent(now), now);
        bucket_ = next;
    }

    std::int64_t limit_;
    duration per_;
    std::int64_t burst_;
    token_bucket bucket_;
    token_bucket overflow_;
    quota_peers* peers_ = nullptr;
    double share_ = 1;
    std::int64_t leased_ = 0;
    std::int64_t low_water_ = 0;
    std::int64_t largest_cost_ = 0;
    std::int64_t borrowed_ = 0;
    double left_in_store_ = 0;
    time_point leased_at_;
    time_point next_lease_at_;
    time_point alone_from_ = time_point::min();
};

} // namespace breakwater::detail
