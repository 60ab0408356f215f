#pragma once

#include <breakwater/failure.hpp>

namespace breakwater::detail {

/// Whether the service has said that the caller may no longer have the value.
bool revokes_value(const failure& why);

} // namespace breakwater::detail
