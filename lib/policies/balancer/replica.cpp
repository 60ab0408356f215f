#include "replica.hpp"

namespace breakwater::detail {
namespace {

using namespace std::chrono_literals;

constexpr duration quick_probe_interval = 1s;
constexpr duration longest_probe_interval = 10s;
constexpr std::uint32_t misses_that_suggest_outage = 3;
constexpr std::uint32_t lost_hedges_that_show_hang = 5;

} // namespace

service_health replica::note_miss(call_context& call, service_health health, float weight, time_point now)
{
    const cut_off* const cut = call.cut_off();
    if (health == service_health::unknown && (!cut || cut->loop_was_stalled))
        return health;
    misses_in_a_row_ = misses_in_a_row_ + 1;
    if (!cut)
        quiet_since_ = now;
    else if (static_cast<float>(cut->service_time.count()) > record_.latency())
        record_.add_latency(cut->service_time, weight); // it would have taken at least so long
    // With no answer of its own to go by, its attempts are never overdue. But others answer where it does
    // not.
    if (cut && cut->by == cut_off::reason::hedge && misses_in_a_row_ >= lost_hedges_that_show_hang)
        health = service_health::failing;
    if (health == service_health::failing)
        record_.add_failure(weight);
    return health;
}

bool replica::is_due_for_probe(handicap behind, time_point now) noexcept
{
    passed_over_ = passed_over_ + 1;
    const duration unused = now - last_used_.get();
    if (unused >= longest_probe_interval || in_flight() > 0)
        return unused >= longest_probe_interval;
    // One that seems to be down is probed until its breaker has seen enough to take over.
    if (misses_in_a_row_ >= misses_that_suggest_outage)
        return unused >= quick_probe_interval;
    // The worse it is, the smaller the share of calls that probe it.
    return static_cast<float>(passed_over_) >=
           std::min(10 * behind.slowness * (1 + (100 * behind.errors)), 1000.0F);
}

bool replica::is_due_for_trial(time_point now) const noexcept
{
    return in_flight() == 0 || now - last_used_.get() >= quick_probe_interval;
}

float replica::warmth_while_starting(time_point now, duration slow_start) const noexcept
{
    constexpr float first_share = 0.1F;
    const float passed = std::chrono::duration<float>(now - started_.get()) / slow_start;
    return first_share + ((1 - first_share) * std::max(passed, 0.0F));
}

} // namespace breakwater::detail
