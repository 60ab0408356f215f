#include "summary.hpp"

#include <algorithm>
#include <tuple>

namespace breakwater::detail {
namespace {

constexpr std::size_t most_described = 32;

/// The median of the group's endpoints that serve, or the better of the middle two; null if none serves.
const replica* typical_of(const std::vector<member>& members, endpoint_group group)
{
    std::vector<std::pair<float, const replica*>> ranked;
    for (const member& each : members) {
        const track_record& record = each.held->record();
        if (each.group == group && each.state == circuit_state::closed && record.latency() > 0)
            ranked.emplace_back(record.latency() * (1 + (100 * record.error_share())), each.held);
    }
    if (ranked.empty())
        return nullptr;
    const auto middle = ranked.begin() + ((std::ssize(ranked) - 1) / 2);
    std::ranges::nth_element(ranked, middle, {}, &std::pair<float, const replica*>::first);
    return middle->second;
}

endpoint_info info_of(const member& one, const replica* typical, time_point now)
{
    circuit& breaker = one.held->gate().machine();
    const circuit_state state = breaker.look().state();
    return {.name = one.held->name(),
            .state = state,
            .is_backup = one.group == endpoint_group::backup,
            .is_avoided = state == circuit_state::closed && typical &&
                          one.held->handicap_beside(*typical, now).is_severe(),
            .in_flight = one.held->in_flight(),
            .latency = duration(static_cast<duration::rep>(one.held->record().latency())),
            .error_share = one.held->record().error_share(),
            .next_trial_in = state == circuit_state::open
                                 ? std::optional(std::max(breaker.open_until() - now, duration()))
                                 : std::nullopt};
}

} // namespace

endpoint_summary summarise(const std::vector<member>& members, time_point now)
{
    const std::array typical{typical_of(members, endpoint_group::primary),
                             typical_of(members, endpoint_group::backup)};
    endpoint_summary all;
    for (const member& each : members) {
        const endpoint_info& added =
            all.sickest.emplace_back(info_of(each, typical[static_cast<std::size_t>(each.group)], now));
        ++(added.state != circuit_state::closed ? all.ejected : added.is_avoided ? all.avoided : all.serving);
    }
    const auto shown = std::min(all.sickest.size(), most_described);
    std::ranges::partial_sort(all.sickest, all.sickest.begin() + static_cast<std::ptrdiff_t>(shown), {},
                              [](const endpoint_info& each) {
                                  return std::tuple(each.state == circuit_state::closed, !each.is_avoided,
                                                    std::string_view(each.name));
                              });
    all.sickest.resize(shown);
    return all;
}

} // namespace breakwater::detail
