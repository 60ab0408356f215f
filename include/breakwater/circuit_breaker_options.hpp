#pragma once

#include <breakwater/failure.hpp>
#include <breakwater/fleet_membership.hpp>
#include <breakwater/options.hpp>
#include <breakwater/time.hpp>
#include <breakwater/trip_rule.hpp>

#include <optional>
#include <string_view>

namespace breakwater {

/// Lengthens the open period each time a trial fails.
struct open_growth {
    double multiplier = 2;
    time_span max = std::chrono::minutes(5);

    /// The share of a period that chance may take off it, so that instances do not all try at once.
    double jitter = 0.2;
};

struct circuit_breaker_options {
    /// What opens it. Default: 5 consecutive failures.
    trip_rule trip = {};

    /// How long it then refuses every call. Default: 10 s.
    time_span open_for = std::chrono::seconds(10);

    /// How many trials it then admits, all of which must succeed for it to close; under a `failure_share`
    /// rule, most of which. Default: 3.
    count trial_calls = 3;

    /// How long a trial may run before it counts as failed, and a caller may wait for a slot. If the trials
    /// so far are good and no more come for this long, it closes. Default: 30 s.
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

    /// Default: the open period does not grow.
    std::optional<open_growth> growth = {};

    /// For how long after it recovers it admits only a share of calls, rising from a tenth. Default: not at
    /// all.
    time_span ramp_up = duration::zero();

    /// Whether it lets through the calls that it would refuse, and only reports them. Default: no.
    bool observe_only = false;

    /// Whether every call that is running when its per-call deadline passes has failed. Default: only those
    /// that were overdue.
    bool count_missed_deadlines = false;

    /// The fleet with whose breakers of the same name it is shared. It cannot be changed later. Default:
    /// none.
    fleet_membership fleet = {};

    /// Whether a `Retry-After` on the failure that opens it shortens the open period to that. Default: yes.
    bool obeys_retry_after = true;
};

void list_options(option_visitor& visitor, circuit_breaker_options& options);

} // namespace breakwater
