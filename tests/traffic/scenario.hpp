#pragma once

#include "chance.hpp"

#include <string>
#include <vector>

namespace traffic {

enum class pattern { steady, bursts, after_idleness };
enum class patience { endless, generous, tight, mixed };
enum class latency_shape { constant, log_normal, two_humped };

enum class incident {
    none,
    one_slow_call,
    fast_spell,
    stall,
    slowing,
    refusing,
    hanging,
    throttling,
    overload,
};

enum class layer {
    fallback,
    cache,
    total_timeout,
    retry,
    hedge,
    quantile_hedge,
    lone_breaker,
    standard_breaker,
    keyed_breaker,
    rate_limiter,
    queued_rate_limiter,
    bulkhead,
    queued_bulkhead,
    adaptive_bulkhead,
    queued_adaptive_bulkhead,
    attempt_timeout,
    abandoning_timeout,
    standard_pipeline,
    standard_timeout, ///< The limit that comes with the standard pipeline.
    balancer,
    load_shedder,
};

/// Outermost first.
using stack = std::vector<layer>;

struct request {
    double at;
    double deadline; ///< Infinite if there is none.
    int key;
    bool always_fails;
};

/// Everything that a seed decides. Times are in seconds.
struct scenario {
    explicit scenario(std::uint64_t chosen_seed);

    /// How long a healthy service works on one attempt.
    double draw_latency(chance& dice) const;
    double mean_latency() const;

    bool is_during_incident(double time) const { return time >= incident_from && time < incident_until; }

    std::uint64_t seed;

    double rate = 0;
    pattern arrivals = pattern::steady;
    int burst = 1;
    patience callers = patience::endless;
    double tight_deadline = 0;
    int keys = 0;

    latency_shape shape = latency_shape::constant;
    double latency = 0;     ///< The median, or the fast hump.
    double spread = 0;      ///< Of a log-normal latency.
    double slow_share = 0;  ///< Of a two-humped one,
    double slow_factor = 1; ///< and how much slower those are.
    double error_share = 0;
    double bad_request_share = 0;
    bool errors_are_quick = false;
    int workers = 0; ///< Zero for a service with no limit.

    incident trouble = incident::none;
    double severity =
        0; ///< The factor of a slowing or an overload, or the length of a stall or `Retry-After`.
    int overloaded_workers = 0;

    int replicas = 1; ///< They share the service's workers. Without a balancer, each attempt goes to any.
    bool only_first_is_hit = false; ///< The incident spares the other replicas.

    stack layers;

    double judged_from = 0; ///< Policies may learn until then.
    double incident_from = 0;
    double incident_until = 0;
    double recovered_by = 0;
    double end = 0;
    std::vector<request> requests;

private:
    void draw_traffic(chance& dice);
    void draw_service(chance& dice);
    void draw_incident(chance& dice);
    void draw_replicas();
    void draw_timeline();
    void draw_requests(chance& dice);
    double draw_patience(chance& dice) const;
};

std::string to_string(const scenario& drawn);

} // namespace traffic
