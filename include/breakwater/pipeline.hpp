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
    pipeline() : pipeline(detail::make_state(detail::stage_list(), detail::result_types_of<Result>)) {}

    /// A pipeline for any type serves for one, as a copy of it.
    template <std::same_as<any_result> Any>
        requires(!std::same_as<Result, any_result>)
    pipeline(const pipeline<Any>& other) : pipeline(detail::access::state_of(other))
    {
    }

    /// The builder's name, which errors, events and metrics give.
    const std::string& name() const noexcept { return detail::name_of(*detail::access::state_of(*this)); }

    /// From now on, this pipeline and its copies use the policies of `next`. Calls in flight are not
    /// disturbed, and a policy that the two share keeps its state. The name and the registry stay.
    ///
    /// Throws `std::invalid_argument` if this was made as a `pipeline<>` and `next` is for one result type.
    void replace(const pipeline& next) const
    {
        detail::replace_stages(*detail::access::state_of(*this),
                               *detail::current_stages(*detail::access::state_of(next)));
    }

    /// Shuts this pipeline and its copies down. Once this is awaited, new calls are refused with
    /// `errc::draining`, except those inside a guarded call that was already running. Running calls have
    /// `allowed` to finish, and are then cancelled. Do not await it inside one of those calls.
    [[nodiscard]] asio::awaitable<drain_result> drain(time_span allowed) const
    {
        return detail::drain(detail::access::state_of(*this), allowed.get());
    }

private:
    friend detail::access;

    explicit pipeline(detail::shared_state state) : policy<Result, repeats::yes>(std::move(state)) {}
};

} // namespace breakwater
