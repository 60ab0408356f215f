#include <breakwater/detail/plan_builder.hpp>
#include <breakwater/pipeline_builder.hpp>
#include <breakwater/standard_pipeline.hpp>

#include <stdexcept>
#include <utility>

namespace breakwater {
namespace detail {

plan_builder::plan_builder(const executor_arg& executor, std::string_view name) : executor_(executor)
{
    plan_.name = name;
}

plan_builder::plan_builder(const plan_builder& other) = default;
plan_builder& plan_builder::operator=(const plan_builder& other) = default;
plan_builder::~plan_builder() = default;

void plan_builder::add(std::shared_ptr<stage> own)
{
    plan_.add(std::move(own));
}

void plan_builder::add(const shared_source& shared)
{
    plan_.append(*current_plan(*shared));
}

void plan_builder::classify(std::function<error_code(value_view)> test)
{
    plan_.add_classifier(std::move(test));
}

shared_source plan_builder::build() const
{
    if (const std::string flaw = plan_.flaw(); !flaw.empty())
        throw std::invalid_argument("breakwater: pipeline" +
                                    (plan_.name.empty() ? "" : " '" + plan_.name + "'") + ": " + flaw);
    return source_of(plan_);
}

} // namespace detail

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
