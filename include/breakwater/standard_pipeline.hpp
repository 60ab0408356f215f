#pragma once

#include <breakwater/options.hpp>
#include <breakwater/pipeline.hpp>

#include <string_view>

namespace breakwater {

/// From the outside in: a total timeout of 10 s, the default retry, the default breaker, a bulkhead of 256
/// with no queue, and a timeout of 3 s for each attempt.
pipeline<> standard_pipeline(const executor_arg& executor, std::string_view name);

} // namespace breakwater
