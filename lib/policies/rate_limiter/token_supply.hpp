#pragma once

#include "leased_tokens.hpp"
#include "token_bucket.hpp"

namespace breakwater::detail {

/// Where a rate limiter's tokens come from: its own bucket, or its fleet.
class token_supply {
public:
    token_supply(std::int64_t limit, duration per, std::int64_t burst)
        : bucket_(limit, per, burst), overflow_(bucket_)
    {
    }

    void join(std::unique_ptr<leased_tokens> fleet) noexcept { leased_ = std::move(fleet); }

    /// Null unless it is in a fleet.
    leased_tokens* leased() const noexcept { return leased_.get(); }

    bool is_at_rest(time_point now) const noexcept
    {
        return leased_ ? leased_->is_at_rest(now) : bucket_.is_full(now);
    }

    /// When there will be `cost` tokens after `ahead` have gone to others.
    time_point ready_at(std::int64_t cost, time_point now, std::int64_t ahead = 0)
    {
        return leased_ ? leased_->ready_at(cost, now, ahead) : bucket_.ready_at(ahead + cost);
    }

    /// Takes tokens that were ready by `due`.
    void take(std::int64_t cost, time_point due, time_point now)
    {
        if (leased_)
            leased_->take(cost, now);
        else
            bucket_.take(cost, due);
    }

    void update(std::int64_t limit, duration per, std::int64_t burst, time_point now) noexcept
    {
        if (leased_)
            leased_->update(limit, per, burst, now);
        const token_bucket before = std::exchange(bucket_, token_bucket(limit, per, burst));
        const long double owed = before.spent(now) + overflow_.spent(now);
        bucket_.set_spent(owed, now);
        // What a smaller bucket cannot hold stays spent, in case a later update makes the bucket larger
        // again.
        overflow_ = overflow_.is_full(now) ? before.refilled() : overflow_.refilled();
        overflow_.set_spent(owed - bucket_.spent(now), now);
    }

private:
    token_bucket bucket_;
    token_bucket overflow_;
    std::unique_ptr<leased_tokens> leased_;
};

} // namespace breakwater::detail
