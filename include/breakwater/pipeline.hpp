#pragma once

#include <breakwater/policy.hpp>

#include <concepts>
#include <string>
#include <utility>

namespace breakwater {

/// Policies stacked around a call; made by `pipeline_builder`. `pipeline<>` guards calls of any type.
template <class Result = any_result>
class pipeline : public policy<Result, repeats::yes> {
public:
    /// A pipeline with no policies.
    pipeline() : pipeline(detail::empty_plan()) {}

    /// A pipeline for any type serves for one.
    template <std::same_as<any_result> Any>
        requires(!std::same_as<Result, any_result>)
    pipeline(const pipeline<Any>& other) : pipeline(other.plan())
    {
    }

    const std::string& name() const noexcept { return this->plan()->name; }

private:
    template <class>
    friend class pipeline;
    template <class>
    friend class pipeline_builder;

    explicit pipeline(detail::shared_plan plan) : policy<Result, repeats::yes>(std::move(plan)) {}
};

} // namespace breakwater
