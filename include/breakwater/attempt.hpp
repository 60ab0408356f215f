#pragma once

#include <breakwater/time.hpp>

#include <cstdint>
#include <string_view>

namespace breakwater {

/// What a call may take as its argument.
struct attempt {
    std::int64_t number = 0;     ///< Counts from 1.
    time_point deadline = never; ///< The earliest deadline around this attempt.

    /// Where a `balancer` has sent this attempt, or else empty. It is valid until the attempt ends.
    std::string_view endpoint = {};
};

} // namespace breakwater
