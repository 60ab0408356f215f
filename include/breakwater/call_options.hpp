#pragma once

#include <breakwater/options.hpp>
#include <breakwater/time.hpp>

#include <string_view>

namespace breakwater {

/// What one call asks of every policy around it.
struct call_options {
    /// When the caller stops caring. Missing it is `errc::timed_out`, but no fault of the service's. Default:
    /// never.
    time_point deadline = never;

    /// False for a call that must not be retried or hedged. It also holds for guarded calls inside it, and
    /// for those around it once it has begun. Default: true.
    bool repeatable = true;

    /// How many of a rate limiter's tokens it takes. Default: 1.
    count cost = 1;

    /// Its entry in a cache or a keyed policy, of up to 64 KiB. It is copied. Default: none.
    std::string_view key = {};
};

/// The time on the clock of `executor`'s context, from which to reckon a deadline.
time_point now(const executor_arg& executor);

} // namespace breakwater
