#pragma once

#include "policies/circuit_breaker/breaker_settings.hpp"

#include <breakwater/balancer.hpp>

namespace breakwater::detail {

/// The settings of each endpoint's breaker.
breaker_settings breaker_settings_of(const balancer_options& options);

/// Throws `std::invalid_argument` for the first fault.
void check_endpoints(const endpoint_list& endpoints);

} // namespace breakwater::detail
