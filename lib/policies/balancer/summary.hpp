#pragma once

#include "lineup.hpp"

#include <breakwater/description.hpp>

namespace breakwater::detail {

/// The endpoints as an operator sees them.
endpoint_summary summarise(const std::vector<member>& members, time_point now);

} // namespace breakwater::detail
