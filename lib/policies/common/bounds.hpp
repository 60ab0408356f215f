#pragma once

#include <breakwater/backoff.hpp>
#include <breakwater/description.hpp>
#include <breakwater/options.hpp>

#include <string>
#include <string_view>

namespace breakwater::detail {

// Sums and products for worst cases, which saturate.

inline duration plus(duration left, duration right) noexcept
{
    return later(time_point(left), right).time_since_epoch();
}

inline std::int64_t times(std::int64_t left, std::int64_t right) noexcept
{
    return left != 0 && right > unlimited.get() / left ? unlimited.get() : left * right;
}

inline duration times(std::int64_t left, duration right) noexcept
{
    return duration(times(left, right.count()));
}

/// The most that the first `retries` delays can come to.
duration longest_total_delay(const backoff& schedule, std::int64_t retries);

/// For a policy that acts only on failures.
inline void needs_failures(call_bounds& bounds, std::string_view policy)
{
    if (!bounds.can_fail)
        bounds.flaw = "the " + std::string(policy) +
                      " can never act, because a fallback inside it takes every "
                      "failure; list the fallback first, or give it a predicate";
}

} // namespace breakwater::detail
