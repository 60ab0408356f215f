#include "options.hpp"

#include <breakwater/option_visitor.hpp>
#include <breakwater/standard_pipeline.hpp>

#include <unordered_set>

namespace breakwater {
namespace {

constexpr std::size_t most_endpoints = 10'000;
constexpr std::int64_t most_weight = 1000;

void list_endpoints(option_visitor& visitor, const endpoint_list& endpoints)
{
    if (endpoints.size() > most_endpoints)
        visitor.refuse_value("endpoints", "a list of " + std::to_string(endpoints.size()),
                             "a list of up to 10000");
    std::unordered_set<std::string_view> names;
    for (std::size_t i = 0; i < endpoints.size(); ++i) {
        const endpoint& each = endpoints[i];
        const auto place = [i] { return "endpoints[" + std::to_string(i) + "]"; };
        if (each.name.empty())
            visitor.refuse_value(place(), "empty", "a name");
        if (!names.insert(each.name).second)
            visitor.refuse_value(place(), "'" + each.name + "' again", "different from the others");
        if (each.weight.get() < 1 || each.weight.get() > most_weight)
            visitor.refuse_value(place() + ".weight", std::to_string(each.weight.get()), "from 1 to 1000");
    }
}

} // namespace

void list_options(option_visitor& visitor, balancer_settings& options)
{
    visitor.if_set("endpoints", options.endpoints, {}, [&](endpoint_list& endpoints) {
        visitor.visit("endpoints", endpoints);
        list_endpoints(visitor, endpoints);
    });
    visitor.visit("affinity", options.affinity);
    visitor.visit("slow_start", options.slow_start, sign::not_negative);
    visitor.group("trip", [&] { list_options(visitor, options.trip); });
    visitor.visit("open_for", options.open_for, sign::positive);
    visitor.visit("longest_open_for", options.longest_open_for, sign::positive);
    visitor.visit("trial_calls", options.trial_calls, 1, most_counted);
    visitor.visit("when", options.when);
    visitor.visit("healthy_when", options.healthy_when);
    visitor.visit("name", options.name);
}

void detail::check_endpoints(const endpoint_list& endpoints)
{
    check_options(balancer::type_name, [&](option_visitor& check) { list_endpoints(check, endpoints); });
}

detail::breaker_settings detail::breaker_settings_of(const balancer_options& options)
{
    return breaker_settings(standard_breaker_options({.trip = options.trip,
                                                      .open_for = options.open_for,
                                                      .longest_open_for = options.longest_open_for,
                                                      .trial_calls = options.trial_calls,
                                                      .when = options.when,
                                                      .healthy_when = options.healthy_when}));
}

} // namespace breakwater
