#pragma once

#include "option_check.hpp"

#include <breakwater/backoff.hpp>

namespace breakwater::detail {

void check_backoff(const option_check& check, const backoff& schedule);

} // namespace breakwater::detail
