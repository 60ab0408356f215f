#include <breakwater/pipeline_builder.hpp>
#include <breakwater/standard_pipeline.hpp>

namespace breakwater {
namespace {

template <repeats Repeats>
pipeline<> standard_stack_around(const policy<any_result, Repeats>& gate, const executor_arg& executor,
                                 std::string_view name, const standard_pipeline_options& options)
{
    return pipeline_builder(executor, name)
        .timeout(options.total_timeout, {.name = "total_timeout"})
        .retry(options.retry)
        .add(gate)
        .bulkhead({.max_concurrent = options.max_concurrent})
        .timeout(options.attempt_timeout, {.name = "attempt_timeout"})
        .build();
}

} // namespace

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
    return standard_stack_around(circuit_breaker(executor, standard_breaker_options(options)), executor, name,
                                 options);
}

pipeline<> standard_pipeline(const executor_arg& executor, std::string_view name, const balancer& replicas,
                             const standard_pipeline_options& options)
{
    return standard_stack_around(replicas, executor, name, options);
}

} // namespace breakwater
