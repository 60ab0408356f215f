#pragma once

#include <breakwater/description.hpp>
#include <breakwater/event.hpp>
#include <breakwater/failure.hpp>
#include <breakwater/history.hpp>

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace breakwater {

/// How long whole calls took, of every ending.
struct latency_histogram {
    /// The upper bounds of all but the last bucket: 1, 2.5 and 5 in each decade from 100 us, and 100 s.
    static const std::array<duration, 19> bounds;

    std::array<std::uint64_t, 20> counts{};
    double total_seconds = 0;
};

/// The latest of some like events, and how many there have been in this spell of them.
struct recent_event {
    event latest;
    std::uint64_t times = 1;
};

/// A pipeline's live numbers. Counts are since it was first added.
struct pipeline_snapshot {
    description pipeline;
    time_point at;
    std::array<std::uint64_t, 4> calls{}; ///< By `ending`, as the caller met it. Misuse is apart.
    std::array<std::uint64_t, event_kind_count> events{};                       ///< By `event_kind`.
    std::map<std::string, std::uint64_t> rejections;                            ///< By policy.
    std::map<std::pair<std::string, circuit_state>, std::uint64_t> transitions; ///< By policy and new state.
    latency_histogram latency;
    std::vector<recent_event> recent; ///< Up to 16, newest first.
    std::uint64_t misuses = 0;        ///< Calls that ended as `ending::misuse`.
    pipeline_history history = {};

    std::uint64_t count(ending kind) const noexcept
    {
        return kind == ending::misuse ? misuses : calls[static_cast<std::size_t>(kind)];
    }
    std::uint64_t count(event_kind kind) const noexcept { return events[static_cast<std::size_t>(kind)]; }
};

} // namespace breakwater
