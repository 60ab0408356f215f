#pragma once

#include <breakwater/event.hpp>
#include <breakwater/failure.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace breakwater {

/// What callers got in some span of time. Cancelled calls are left out.
struct traffic_counts {
    std::uint64_t successes = 0; ///< Including those that a fallback gave.
    std::uint64_t fallbacks = 0;
    std::uint64_t rejections = 0;
    std::uint64_t failures = 0;
    std::uint64_t misuses = 0;
    std::uint64_t extra_attempts = 0; ///< Retries and hedges.

    std::uint64_t calls() const noexcept { return successes + rejections + failures + misuses; }

    /// The calls that got no real answer.
    std::uint64_t degraded() const noexcept { return fallbacks + rejections + failures + misuses; }

    traffic_counts& operator+=(const traffic_counts& more) noexcept;
};

struct traffic_second {
    time_point began;
    traffic_counts counts;
};

/// A spell in which a breaker was open, or at least 5% of calls got no real answer.
struct incident {
    time_point began;
    std::optional<time_point> ended = {};
    call_error error = {}; ///< The one that began it.

    /// The first breaker that opened, with its `policy`, its `key` or endpoint, and the rule in `change`.
    std::optional<event> opening = {};

    traffic_counts affected = {}; ///< Only `degraded` calls are counted.
};

struct latency_percentiles {
    duration p50;
    duration p90;
    duration p99;
};

/// What a registry remembers of a pipeline.
struct pipeline_history {
    time_point since;                                ///< When the pipeline was added.
    std::vector<traffic_second> traffic = {};        ///< Oldest first, without the seconds that had none.
    std::vector<incident> incidents = {};            ///< The latest 20, newest first.
    std::optional<latency_percentiles> latency = {}; ///< Of the calls in the last 5 to 10 s, within 7%.
    call_error last_error = {};
};

/// The reloads of the settings that a registry's pipelines come from.
struct reload_history {
    std::uint64_t applied = 0;
    std::uint64_t refused = 0;
    std::vector<event> latest = {}; ///< Up to 20, newest first.
};

} // namespace breakwater
