#include "scenario.hpp"

#include "stacks.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <sstream>

namespace traffic {
namespace {

constexpr double idleness = 3600;

template <class Enum>
const char* name_of(Enum value, std::initializer_list<const char*> names)
{
    return names.begin()[static_cast<std::size_t>(value)];
}

} // namespace

scenario::scenario(std::uint64_t chosen_seed) : seed(chosen_seed)
{
    chance dice{seed};
    layers = draw_stack(dice);
    draw_traffic(dice);
    draw_service(dice);
    draw_incident(dice);
    draw_replicas();
    if (chance{seed, 2}.happens(0.15))
        layers.insert(layers.begin(), layer::load_shedder);
    draw_timeline();
    draw_requests(dice);
}

double scenario::draw_latency(chance& dice) const
{
    if (shape == latency_shape::log_normal)
        return latency * std::exp(spread * dice.normal());
    return dice.happens(slow_share) ? latency * slow_factor : latency;
}

double scenario::mean_latency() const
{
    return latency * std::exp(spread * spread / 2) * (1 + (slow_share * (slow_factor - 1)));
}

void scenario::draw_traffic(chance& dice)
{
    // Low rates are drawn more often, since a run takes time in proportion to its rate.
    rate = std::pow(2000, std::pow(dice.unit(), 1.5));
    arrivals = dice.one_of({pattern::steady, pattern::steady, pattern::bursts, pattern::after_idleness});
    if (arrivals == pattern::bursts)
        burst = static_cast<int>(std::min(dice.log_between(5, 200), 3 * rate));
    callers = dice.one_of({patience::endless, patience::generous, patience::tight, patience::mixed});
    keys = dice.one_of({3, 5000});
}

void scenario::draw_service(chance& dice)
{
    shape = dice.one_of({latency_shape::constant, latency_shape::log_normal, latency_shape::two_humped});
    latency = dice.log_between(0.001, shape == latency_shape::constant ? 0.3 : 0.1);
    if (shape == latency_shape::log_normal)
        spread = dice.between(0.2, 0.9);
    if (shape == latency_shape::two_humped) {
        slow_share = dice.between(0.02, 0.67);
        slow_factor = std::min(dice.between(5, 30), 0.6 / latency);
    }
    tight_deadline = mean_latency() * dice.log_between(0.7, 3);
    error_share = dice.one_of({0.0, dice.between(0, 0.2), 0.2});
    bad_request_share = dice.one_of({0.0, dice.between(0, 0.03)});
    errors_are_quick = dice.happens(0.5);
    // Half of the workers are spare, and a burst is through in a few turns.
    if (dice.happens(0.5))
        workers = static_cast<int>((2 * rate * mean_latency()) + (burst / 3.0) + 3);
}

void scenario::draw_incident(chance& dice)
{
    using enum incident;
    trouble = dice.one_of(
        {none, none, one_slow_call, fast_spell, stall, slowing, refusing, hanging, throttling, overload});
    severity = trouble == slowing ? dice.between(2, 8) : dice.between(0.5, 4);
    if (trouble != overload)
        return;
    severity = dice.between(1.5, 4);
    // Even one worker must be too few.
    rate = std::clamp(2 * severity / mean_latency(), rate, 2000.0);
    overloaded_workers = std::max(1, static_cast<int>(rate * mean_latency() / severity));
    workers = static_cast<int>((2 * rate * mean_latency()) + (burst / 3.0) + 3);
}

void scenario::draw_replicas()
{
    chance dice{seed, 1};
    if (!dice.happens(0.5) || !add_balancer(layers))
        return;
    replicas = dice.one_of({2, 3, 8});
    only_first_is_hit = trouble >= incident::slowing && trouble != incident::overload && dice.happens(0.6);
}

void scenario::draw_timeline()
{
    const auto time_for = [this](double calls, double least) { return std::max(calls / rate, least); };
    judged_from = any_layer(layers, adapts) ? 20 : time_for(20, 1);
    incident_from = judged_from + (arrivals == pattern::after_idleness ? idleness : 0) + time_for(20, 1);
    if (trouble < incident::slowing) {
        incident_until = incident_from + (trouble == incident::stall ? severity : 1);
        recovered_by = incident_until;
        end = recovered_by + time_for(1000, 4);
        return;
    }
    incident_until = incident_from + time_for(200, 20);
    // An open period, the longest timeout and the service's backlog; and enough calls to find out.
    recovered_by = incident_until + 15 + (30 / rate) + (burst / rate);
    // A limit that was sized for the overload stays full. What its queue serves in a short time is chance.
    end =
        recovered_by + time_for(300, trouble == incident::overload && any_layer(layers, has_queue) ? 20 : 2);
}

void scenario::draw_requests(chance& dice)
{
    for (double now = 0;;) {
        const double before = now;
        now += (arrivals == pattern::bursts ? dice.between(0.5, 1.5) : dice.exponential()) * burst / rate;
        if (arrivals == pattern::after_idleness && before < judged_from && now >= judged_from)
            now += idleness;
        if (now >= end)
            return;
        for (int i = 0; i < burst; ++i) {
            const bool is_bad = dice.happens(bad_request_share);
            const int key = static_cast<int>(dice.unit() * keys);
            requests.push_back({now, draw_patience(dice), key, is_bad});
        }
    }
}

double scenario::draw_patience(chance& dice) const
{
    const std::array lengths{std::numeric_limits<double>::infinity(), std::max(2.0, 20 * mean_latency()),
                             tight_deadline};
    return lengths.at(callers == patience::mixed ? dice.one_of({0U, 1U, 2U, 2U})
                                                 : static_cast<std::size_t>(callers));
}

std::string to_string(const scenario& drawn)
{
    std::ostringstream text;
    text.precision(3);
    text << "  stack: " << to_string(drawn.layers) << "\n  traffic: " << drawn.rate << " calls/s, "
         << name_of(drawn.arrivals, {"steady", "in bursts", "after an idle hour"}) << " (" << drawn.burst
         << " at once), " << drawn.keys << " keys, "
         << name_of(drawn.callers, {"no", "generous", "tight", "mixed"}) << " deadlines (tight is "
         << drawn.tight_deadline
         << " s)\n  service: " << name_of(drawn.shape, {"constant", "log-normal", "two-humped"})
         << " latency of " << drawn.latency << " s (mean " << drawn.mean_latency() << " s, slow share "
         << drawn.slow_share << "), " << drawn.error_share << (drawn.errors_are_quick ? " quick" : " slow")
         << " errors, " << drawn.bad_request_share << " bad requests, "
         << (drawn.workers != 0 ? std::to_string(drawn.workers) : "unlimited") << " workers, "
         << drawn.replicas << " replicas\n  incident: " << (drawn.only_first_is_hit ? "one replica " : "")
         << name_of(drawn.trouble, {"none", "one slow call", "fast spell", "stall", "slowing", "refusing",
                                    "hanging", "throttling", "overload"})
         << " (severity " << drawn.severity << ", " << drawn.overloaded_workers << " workers) from "
         << std::lround(drawn.incident_from) << " s to " << std::lround(drawn.incident_until) << " s\n";
    return text.str();
}

} // namespace traffic
