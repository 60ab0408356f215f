#pragma once

#include <breakwater/failure.hpp>
#include <breakwater/options.hpp>
#include <breakwater/time.hpp>

#include <string_view>

namespace breakwater {

/// Trips after this many failures with no success between them.
struct consecutive_failures {
    count failures = 5;
};

struct circuit_breaker_options {
    /// What opens it. Default: 5 consecutive failures.
    consecutive_failures trip = {};

    /// How long it then refuses every call. Default: 10 s.
    time_span open_for = std::chrono::seconds(10);

    /// How many trials it then admits, all of which must succeed for it to close. Default: 3.
    count trial_calls = 3;

    /// How long a trial may run before it counts as failed, and a caller may wait for a slot. Default: 30 s.
    time_span trial_lease = std::chrono::seconds(30);

    /// Whether callers who find no trial slot wait for the verdict instead of being refused. Default: no.
    bool wait_for_verdict = false;

    /// How many may wait so. Default: 1,024.
    count max_waiting = 1024;

    /// Which failures count; the rest are ignored. Default: all.
    failure_predicate when = {};

    /// Which failures show a healthy service, and so count as successes, such as "not found". Default: none.
    failure_predicate healthy_when = {};

    /// What its rejections give as their policy. Default: "circuit_breaker".
    std::string_view name = "circuit_breaker";
};

} // namespace breakwater
