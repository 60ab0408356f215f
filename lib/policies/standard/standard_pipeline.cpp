#include <breakwater/pipeline_builder.hpp>
#include <breakwater/standard_pipeline.hpp>

namespace breakwater {

circuit_breaker_options standard_breaker_options(const standard_pipeline_options& options)
{
    circuit_breaker_options breaker{.trip = options.trip,
                                    .open_for = options.open_for,
                                    .trial_calls = options.trial_calls,
                                    .when = options.when,
                                    .healthy_when = options.healthy_when};
    if (options.longest_open_for.get() > options.open_for.get())
        breaker.growth = {.max = options.longest_open_for};
    return breaker;
}

pipeline<> standard_pipeline(const executor_arg& executor, std::string_view name,
                             const standard_pipeline_options& options)
{
    return pipeline_builder(executor, name)
        .timeout(options.total_timeout, {.name = "total_timeout"})
        .retry(options.retry)
        .circuit_breaker(standard_breaker_options(options))
        .bulkhead({.max_concurrent = options.max_concurrent})
        .timeout(options.attempt_timeout, {.name = "attempt_timeout"})
        .build();
}

} // namespace breakwater
