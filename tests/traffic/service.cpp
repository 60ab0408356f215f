#include "service.hpp"

#include <boost/asio/error.hpp>

#include <algorithm>
#include <utility>

namespace traffic {
namespace {

constexpr double round_trip = 0.0005;
constexpr double longest_queue = 2;

const reply refusal{boost::asio::error::connection_refused};
const reply reset{boost::asio::error::connection_reset};

} // namespace

service::response service::receive(std::size_t request, std::int64_t attempt, int replica, double now)
{
    chance dice{drawn_.seed, request, static_cast<std::uint64_t>(attempt)};
    const bool fails = dice.happens(drawn_.error_share) || drawn_.requests[request].always_fails;
    double work = drawn_.draw_latency(dice) * (fails && drawn_.errors_are_quick ? 0.05 : 1);

    const bool is_hit = drawn_.is_during_incident(now) && (replica == 0 || !drawn_.only_first_is_hit);
    switch (is_hit ? drawn_.trouble : incident::none) {
    case incident::refusing:
        return {now + round_trip, refusal};
    case incident::hanging:
        return {drawn_.incident_until, reset};
    case incident::throttling:
        return {now + round_trip, {{429, bw::http::status_category()}, from_seconds(drawn_.severity)}};
    case incident::one_slow_call:
        work = std::exchange(has_had_slow_call_, true) ? work : 20 * drawn_.severity;
        break;
    case incident::fast_spell:
        work /= 100;
        break;
    case incident::slowing:
        work *= drawn_.severity;
        break;
    default:
        break;
    }
    const std::optional<double> done_at = schedule(work, now);
    return done_at ? response{*done_at, fails ? reset : reply()} : response{now + round_trip, refusal};
}

std::optional<double> service::schedule(double work, double now)
{
    if (drawn_.workers == 0)
        return now + work;
    const bool is_overloaded = drawn_.trouble == incident::overload && drawn_.is_during_incident(now);
    const int workers = is_overloaded ? drawn_.overloaded_workers : drawn_.workers;
    while (std::ssize(busy_until_) > workers)
        busy_until_.pop();
    double starts_at = now;
    if (std::ssize(busy_until_) == workers) {
        if (busy_until_.top() > now + longest_queue)
            return std::nullopt;
        starts_at = std::max(now, busy_until_.top());
        busy_until_.pop();
    }
    busy_until_.push(starts_at + work);
    return starts_at + work;
}

} // namespace traffic
