#pragma once

#include <breakwater/description.hpp>
#include <breakwater/event.hpp>
#include <breakwater/options.hpp>
#include <breakwater/pipeline.hpp>
#include <breakwater/subscription.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace breakwater {

/// How long whole calls took, of every ending.
struct latency_histogram {
    /// The upper bounds of all but the last bucket: 1, 2.5 and 5 in each decade from 100 us, and 100 s.
    static const std::array<duration, 19> bounds;

    std::array<std::uint64_t, 20> counts{};
    double total_seconds = 0;
};

/// The latest of some like events, and how many there have been.
struct recent_event {
    event latest;
    std::uint64_t times = 1;
};

/// A pipeline's live numbers. Counts are since it was first added.
struct pipeline_snapshot {
    description pipeline;
    time_point at;
    std::array<std::uint64_t, 4> calls{};                 ///< By `ending`, as the caller met it.
    std::array<std::uint64_t, event_kind_count> events{}; ///< By `event_kind`.
    std::map<std::string, std::uint64_t> rejections;      ///< By policy.
    std::map<std::pair<std::string, circuit_state>, std::uint64_t> transitions; ///< By policy and new state.
    latency_histogram latency;
    std::vector<recent_event> recent; ///< Up to 16, newest first.

    std::uint64_t count(ending kind) const noexcept { return calls[static_cast<std::size_t>(kind)]; }
    std::uint64_t count(event_kind kind) const noexcept { return events[static_cast<std::size_t>(kind)]; }
};

namespace detail {
class registry_core;
}

/// Observes pipelines by name. A cheap handle that any thread may use; it must not outlive its context.
class registry {
public:
    /// Listeners run on a strand over `executor`.
    explicit registry(const executor_arg& executor);

    /// Starts to observe `observed` and its copies. A pipeline of the same name is superseded, and its counts
    /// go on. Throws `std::invalid_argument` if it has no name, or is in another registry.
    template <class Result>
    pipeline<Result> add(const pipeline<Result>& observed) const
    {
        add(detail::source_of(observed));
        return observed;
    }

    /// Takes a pipeline off the list.
    void remove(std::string_view name) const;

    /// In order of name. A pipeline that has been destroyed is listed with no stages.
    std::vector<pipeline_snapshot> snapshot() const;

    /// Calls `listener` for each event of every pipeline, in order. What it throws is ignored.
    subscription on_event(std::function<void(const event&)> listener) const;

    /// How many events listeners have missed, because 10,000 were waiting for them. State changes have room
    /// of their own.
    std::uint64_t dropped_events() const noexcept;

private:
    void add(const detail::shared_source& source) const;

    std::shared_ptr<detail::registry_core> core_;
};

} // namespace breakwater
