#include "incident_log.hpp"

namespace breakwater::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_incidents = 20;

// Calls are in trouble when this share of those in the last few seconds got no real answer.
constexpr double troubled_share = 0.05;
constexpr duration judged_over = 4s;

// An incident is shown as over after a short quiet, but trouble that comes back soon is still part of it.
constexpr duration over_after = 2s;
constexpr duration separate_after = 10s;

// With no calls since the trouble, nothing shows that it is over.
constexpr duration forgotten_after = 5min;

} // namespace

void incident_log::note_degraded(time_point at, const traffic_counts& call, const call_error& error,
                                 const traffic_log& traffic)
{
    const traffic_counts recent = traffic.sum_since(at - judged_over);
    // One or two errors among good calls are ordinary.
    const bool is_trouble =
        static_cast<double>(recent.degraded()) >= troubled_share * static_cast<double>(recent.calls()) &&
        (recent.degraded() >= 3 || recent.degraded() >= recent.calls() + call.fallbacks);
    const bool continues = continues_at(at, traffic);
    if (continues && (is_trouble || open_breakers_ != 0 || at < later(last_trouble_, over_after))) {
        incidents_.front().affected += call;
        counted_until_ = at;
    } else if (is_trouble) {
        begin(at, error, traffic);
    }
    if (is_trouble)
        last_trouble_ = std::max(last_trouble_, at);
}

void incident_log::note_change(const event& happened, const traffic_log& traffic)
{
    const state_change& change = happened.change.value();
    const bool opens = change.to == circuit_state::open;
    const bool closes =
        change.to == circuit_state::closed && change.from != circuit_state::closed && open_breakers_ != 0;
    if (happened.is_observing || !(opens || closes))
        return;
    if (opens && !continues_at(change.at, traffic))
        begin(change.at, change.cause, traffic);
    if (incident& latest = incidents_.front(); opens && !latest.opening) {
        latest.opening = happened;
        latest.error = latest.error ? latest.error : change.cause;
    }
    open_breakers_ += closes ? -1 : (change.from == circuit_state::closed || open_breakers_ == 0 ? 1 : 0);
    last_trouble_ = std::max(last_trouble_, change.at);
}

std::vector<incident> incident_log::list(time_point now, bool has_open_breaker, const traffic_log& traffic)
{
    if (!has_open_breaker && now >= later(last_trouble_, over_after))
        open_breakers_ = 0;
    std::vector<incident> all = incidents_;
    const bool may_go_on = !was_served_since_trouble(traffic) && now < later(last_trouble_, forgotten_after);
    if (!all.empty() && open_breakers_ == 0 && now >= later(last_trouble_, over_after) && !may_go_on)
        all.front().ended = last_trouble_;
    return all;
}

bool incident_log::was_served_since_trouble(const traffic_log& traffic) const noexcept
{
    if (incidents_.empty())
        return true;
    const traffic_counts since = traffic.sum_since(last_trouble_);
    return since.successes > since.fallbacks;
}

bool incident_log::continues_at(time_point at, const traffic_log& traffic) const noexcept
{
    if (at < later(last_trouble_, separate_after))
        return true;
    return open_breakers_ != 0
               ? at < later(last_trouble_, traffic_log::length)
               : at < later(last_trouble_, forgotten_after) && !was_served_since_trouble(traffic);
}

// It takes in the bad calls that led up to it.
void incident_log::begin(time_point at, const call_error& error, const traffic_log& traffic)
{
    if (!incidents_.empty())
        incidents_.front().ended = last_trouble_;
    if (incidents_.size() == most_incidents)
        incidents_.pop_back();
    const time_point from = std::max(at - judged_over, std::min(later(counted_until_, 1s), at));
    traffic_counts affected = traffic.sum_since(from);
    affected.successes = affected.extra_attempts = 0;
    incidents_.insert(
        incidents_.begin(),
        {.began = std::min(at, traffic.first_degraded_since(from)), .error = error, .affected = affected});
    counted_until_ = at;
    open_breakers_ = 0;
}

} // namespace breakwater::detail
