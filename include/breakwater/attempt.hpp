#pragma once

#include <breakwater/time.hpp>

#include <cstdint>

namespace breakwater {

/// What a call may take as its argument.
struct attempt {
    std::int64_t number = 0;     ///< Counts from 1.
    time_point deadline = never; ///< The earliest deadline around this attempt.
};

} // namespace breakwater
