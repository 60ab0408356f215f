#pragma once

#include <breakwater/options.hpp>
#include <breakwater/time.hpp>

#include <string_view>

namespace breakwater {

/// A `bool` that may also be left unset, and then reads as true.
class repeatability {
public:
    constexpr repeatability() noexcept = default;
    constexpr repeatability(bool is_repeatable) noexcept : value_(is_repeatable), is_set_(true) {}

    constexpr operator bool() const noexcept { return value_; }
    constexpr bool is_set() const noexcept { return is_set_; }

private:
    bool value_ = true;
    bool is_set_ = false;
};

/// What one call asks of every policy around it.
struct call_options {
    /// When the caller stops caring. Missing it is `errc::timed_out`. Default: never.
    time_point deadline = never;

    /// False for a call that must not be retried or hedged. Once the call has begun, that holds for the
    /// guarded calls around it too. A call inside it inherits it, unless that call says true. Default: unset.
    repeatability repeatable = {};

    /// How many of a rate limiter's tokens it takes. Default: 1.
    count cost = 1;

    /// Its entry in a cache or a keyed policy, of up to 64 KiB. It is copied. Default: none.
    std::string_view key = {};

    /// Whether the service knows a repeated request by its idempotency key. Once two attempts have been sent,
    /// a conflict (HTTP 409) then means that the other attempt is still running. Default: no.
    bool has_idempotency_key = false;
};

/// The time on the clock of `executor`'s context, from which to reckon a deadline.
time_point now(const executor_arg& executor);

} // namespace breakwater
