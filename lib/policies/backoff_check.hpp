#pragma once

#include "option_check.hpp"

#include <breakwater/backoff.hpp>

namespace breakwater::detail {

void check_backoff(const option_check& check, const backoff& schedule);

/// The most that the first `retries` delays can come to.
duration longest_total_delay(const backoff& schedule, std::int64_t retries);

} // namespace breakwater::detail
