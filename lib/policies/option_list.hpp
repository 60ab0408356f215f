#pragma once

// Each option's name and range stand once, in `list_options`. Checking options and reading them from a file
// are two visitors of that list.

#include "options/option_check.hpp"

#include <breakwater/bulkhead.hpp>
#include <breakwater/cache.hpp>
#include <breakwater/chaos.hpp>
#include <breakwater/circuit_breaker_options.hpp>
#include <breakwater/hedge.hpp>
#include <breakwater/keyed.hpp>
#include <breakwater/rate_limiter.hpp>
#include <breakwater/retry.hpp>
#include <breakwater/timeout.hpp>

namespace breakwater::detail {

/// A timeout's arguments.
struct timeout_settings : timeout_options {
    time_span limit = duration::zero();
};

void list_options(option_visitor& visitor, timeout_settings& options);
void list_options(option_visitor& visitor, retry_options& options);
void list_options(option_visitor& visitor, retry_budget_options& options);
void list_options(option_visitor& visitor, circuit_breaker_options& options);
void list_options(option_visitor& visitor, bulkhead_options& options);
void list_options(option_visitor& visitor, rate_limiter_options& options);
void list_options(option_visitor& visitor, hedge_options& options);
void list_options(option_visitor& visitor, chaos_options& options);
void list_options(option_visitor& visitor, cache_options& options);
void list_options(option_visitor& visitor, keyed_options& options);

template <class Options>
Options checked(std::string_view policy, Options options)
{
    option_check check(policy);
    list_options(check, options);
    return options;
}

} // namespace breakwater::detail
