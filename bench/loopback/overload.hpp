#pragma once

#include "drills.hpp"

namespace loopback {

inline constexpr bw::duration work_per_request = 1ms;
inline constexpr const char* urgent_target = "/urgent";

/// Never returns. `protection` is "none", "bulkhead" or "shedder".
void serve_overload(std::string_view protection, unsigned short port);

} // namespace loopback
