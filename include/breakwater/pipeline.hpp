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
    pipeline() : pipeline(detail::source_of(detail::plan())) {}

    /// A pipeline for any type serves for one, as a copy of it.
    template <std::same_as<any_result> Any>
        requires(!std::same_as<Result, any_result>)
    pipeline(const pipeline<Any>& other) : pipeline(detail::source_of(other))
    {
    }

    /// The builder's name, which errors, events and metrics give.
    const std::string& name() const noexcept { return detail::name_of(*detail::source_of(*this)); }

    /// From now on, this pipeline and its copies use the policies of `next`. Calls in flight are not
    /// disturbed, and a policy that the two share keeps its state. The name and the registry stay.
    void replace(const pipeline& next) const
    {
        detail::replace_plan(*detail::source_of(*this), *detail::current_plan(*detail::source_of(next)));
    }

private:
    template <class>
    friend class pipeline_builder;

    explicit pipeline(detail::shared_source source) : policy<Result, repeats::yes>(std::move(source)) {}
};

} // namespace breakwater
