#pragma once

#include <breakwater/time.hpp>

#include <algorithm>
#include <cstdint>

namespace breakwater::detail {

/// A token bucket kept as the time at which it will be full again (GCRA), so that idle time cannot overflow
/// it. Times are whole ticks and a remainder in `1 / limit` of a tick, so that no rate is rounded.
class token_bucket {
public:
    /// `limit` and `burst` are at most 10^9, and it fills within 50 years.
    token_bucket(std::int64_t limit, duration per, std::int64_t burst) noexcept
        : limit_(limit),
          burst_(burst),
          interval_{per / limit, per.count() % limit},
          slack_(span_of(burst - 1))
    {
    }

    std::int64_t burst() const noexcept { return burst_; }
    bool is_full(time_point now) const noexcept { return rounded_up(full_at_) <= now.time_since_epoch(); }

    /// When `cost` tokens will have come, of which all but `burst` must be taken on the way.
    time_point ready_at(std::int64_t cost) const noexcept
    {
        if (cost == 1)
            return time_point(rounded_up(minus(full_at_, slack_)));
        if (cost <= burst_)
            return time_point(rounded_up(minus(full_at_, span_of(burst_ - cost))));
        return later(time_point(full_at_.ticks), time_span(exact_interval() * (cost - burst_)).get());
    }

    /// Takes tokens that were ready by `at`.
    void take(std::int64_t cost, time_point at) noexcept
    {
        if (full_at_.ticks < at.time_since_epoch())
            full_at_ = {at.time_since_epoch(), 0};
        const span more = cost == 1 ? interval_ : span_of(cost);
        full_at_ = {full_at_.ticks + more.ticks, full_at_.remainder + more.remainder};
        if (full_at_.remainder >= limit_)
            full_at_ = {full_at_.ticks + duration(1), full_at_.remainder - limit_};
    }

    token_bucket refilled() const noexcept
    {
        token_bucket full = *this;
        full.full_at_ = long_ago;
        return full;
    }

    /// How many tokens it is short of being full.
    long double spent(time_point now) const noexcept
    {
        return is_full(now) ? 0 : (rounded_up(full_at_) - now.time_since_epoch()) / exact_interval();
    }

    /// Starts short of `tokens`, or empty if it does not hold that many.
    void set_spent(long double tokens, time_point now) noexcept
    {
        const auto refill = exact_interval() * std::min(tokens, static_cast<long double>(burst_));
        if (tokens > 0)
            full_at_ = {now.time_since_epoch() + time_span(refill).get(), 0};
    }

private:
    struct span {
        duration ticks;
        std::int64_t remainder;
    };

    static constexpr span long_ago{-std::chrono::years(50), 0};

    static duration rounded_up(span value) noexcept
    {
        return value.ticks + duration(value.remainder > 0 ? 1 : 0);
    }
    static span minus(span left, span right) noexcept
    {
        return {left.ticks - right.ticks, left.remainder - right.remainder};
    }

    span span_of(std::int64_t tokens) const noexcept
    {
        const std::int64_t parts = interval_.remainder * tokens;
        return {(interval_.ticks * tokens) + duration(parts / limit_), parts % limit_};
    }

    std::chrono::duration<long double, duration::period> exact_interval() const noexcept
    {
        return interval_.ticks +
               (std::chrono::duration<long double, duration::period>(interval_.remainder) / limit_);
    }

    std::int64_t limit_;
    std::int64_t burst_;
    span interval_;
    span slack_;
    span full_at_ = long_ago;
};

} // namespace breakwater::detail
