#pragma once

#include <breakwater/event.hpp>
#include <breakwater/options.hpp>
#include <breakwater/pipeline.hpp>
#include <breakwater/snapshot.hpp>
#include <breakwater/subscription.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace breakwater {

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
        add(detail::access::state_of(observed));
        return observed;
    }

    /// Takes a pipeline off the list.
    void remove(std::string_view name) const;

    /// Drains all of its pipelines together; see `pipeline::drain`.
    [[nodiscard]] asio::awaitable<drain_result> drain(time_span allowed) const;

    /// In order of name, each with its last minute of traffic. A pipeline that has been destroyed is listed
    /// with no stages.
    std::vector<pipeline_snapshot> snapshot() const;

    /// One pipeline, with its last 15 minutes of traffic. Empty if there is none of that name.
    std::optional<pipeline_snapshot> snapshot(std::string_view name) const;

    reload_history reloads() const;

    /// The time on the clock of snapshots and events.
    time_point now() const noexcept;

    /// Calls `listener` for each event of every pipeline, in order. What it throws is ignored.
    subscription on_event(std::function<void(const event&)> listener) const;

    /// How many events listeners have missed, because 10,000 were waiting for them. State changes have room
    /// of their own.
    std::uint64_t dropped_events() const noexcept;

private:
    void add(const detail::shared_state& source) const;

    std::shared_ptr<detail::registry_core> core_;
};

} // namespace breakwater
