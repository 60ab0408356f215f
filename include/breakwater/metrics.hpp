#pragma once

// An optional library: breakwater-metrics.

#include <breakwater/registry.hpp>

#include <prometheus/collectable.h>

#include <memory>
#include <string>

namespace breakwater {

/// The metrics of every pipeline in `observed`. Keep the result: a `prometheus::Exposer` holds it only
/// weakly.
std::shared_ptr<prometheus::Collectable> make_collectable(const registry& observed);

/// The same in Prometheus's text format.
std::string metrics_text(const registry& observed);

} // namespace breakwater
