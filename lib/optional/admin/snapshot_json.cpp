#include <breakwater/admin_server.hpp>

#include <nlohmann/json.hpp>

namespace breakwater {
namespace {

using nlohmann::json;

double in_seconds(duration length)
{
    return std::chrono::duration<double>(length).count();
}

json to_json(const endpoint_summary& all)
{
    json out{{"serving", all.serving},
             {"avoided", all.avoided},
             {"ejected", all.ejected},
             {"sickest", json::array()}};
    for (const endpoint_info& each : all.sickest) {
        out["sickest"].push_back({{"name", each.name},
                                  {"state", to_string(each.state)},
                                  {"is_backup", each.is_backup},
                                  {"is_avoided", each.is_avoided},
                                  {"in_flight", each.in_flight},
                                  {"latency", in_seconds(each.latency)},
                                  {"error_share", each.error_share}});
        if (each.next_trial_in)
            out["sickest"].back()["next_trial_in"] = in_seconds(*each.next_trial_in);
    }
    return out;
}

json to_json(const stage_info& stage)
{
    json out{{"kind", stage.kind}, {"name", stage.name}, {"settings", stage.settings}};
    if (stage.state)
        out["state"] = to_string(*stage.state);
    if (stage.reason)
        out["reason"] = to_string(*stage.reason);
    if (stage.reaches_fleet)
        out["reaches_fleet"] = *stage.reaches_fleet;
    if (stage.endpoints)
        out["endpoints"] = to_json(*stage.endpoints);
    if (stage.loop_delay)
        out["loop_delay"] = in_seconds(*stage.loop_delay);
    if (stage.sheds_up_to)
        out["sheds_up_to"] = to_string(*stage.sheds_up_to);
    if (stage.next_trial_in)
        out["next_trial_in"] = in_seconds(*stage.next_trial_in);
    for (const auto& [name, value] :
         {std::pair("limit", stage.limit), std::pair("in_use", stage.in_use),
          std::pair("queued", stage.queued), std::pair("open_keys", stage.open_keys)})
        if (value)
            out[name] = *value;
    return out;
}

json to_json(const pipeline_snapshot& now)
{
    json out{{"name", now.pipeline.name},
             {"at", in_seconds(now.at.time_since_epoch())},
             {"latency_counts", now.latency.counts},
             {"rejections", now.rejections},
             {"stages", json::array()},
             {"recent", json::array()}};
    for (std::size_t kind = 0; kind < ending_count; ++kind)
        out["calls"][std::string(to_string(static_cast<ending>(kind)))] =
            now.count(static_cast<ending>(kind));
    for (std::size_t kind = 0; kind < now.events.size(); ++kind)
        out["events"][std::string(to_string(static_cast<event_kind>(kind)))] = now.events[kind];
    for (const stage_info& stage : now.pipeline.stages)
        out["stages"].push_back(to_json(stage));
    for (recent_event each : now.recent) {
        each.latest.pipeline.clear();
        out["recent"].push_back({{"kind", to_string(each.latest.kind)},
                                 {"text", to_string(each.latest)},
                                 {"times", each.times},
                                 {"ago", in_seconds(std::max(now.at - each.latest.at, duration::zero()))}});
    }
    return out;
}

} // namespace

std::string snapshot_json(const registry& observed)
{
    json out{{"pipelines", json::array()}};
    for (const duration bound : latency_histogram::bounds)
        out["latency_bounds"].push_back(in_seconds(bound));
    for (const pipeline_snapshot& each : observed.snapshot())
        out["pipelines"].push_back(to_json(each));
    // Keys and error text may be any bytes.
    return out.dump(-1, ' ', false, json::error_handler_t::replace);
}

} // namespace breakwater
