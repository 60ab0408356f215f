#include <breakwater/pipeline_builder.hpp>
#include <breakwater/standard_pipeline.hpp>

namespace breakwater {

pipeline<> standard_pipeline(const executor_arg& executor, std::string_view name)
{
    using namespace std::chrono_literals;
    return pipeline_builder(executor, name)
        .timeout(10s, {.name = "total_timeout"})
        .retry()
        .circuit_breaker()
        .bulkhead({.max_concurrent = 256})
        .timeout(3s, {.name = "attempt_timeout"})
        .build();
}

} // namespace breakwater
