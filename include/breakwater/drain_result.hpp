#pragma once

#include <cstdint>

namespace breakwater {

/// How a drain ended. Both counts are zero if every call finished in time.
struct drain_result {
    /// The calls that were still running when the time was up, and were cancelled.
    std::int64_t cancelled = 0;

    /// Those of them that had still not ended a second later.
    std::int64_t unfinished = 0;
};

} // namespace breakwater
