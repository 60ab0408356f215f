#include "routes.hpp"

#include <nlohmann/json.hpp>

#include <random>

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
    if (stage.is_observing)
        out["is_observing"] = true;
    for (const open_key& each : stage.some_open_keys) {
        out["some_open_keys"].push_back(
            {{"key", each.key}, {"reason", each.reason ? to_string(*each.reason) : ""}});
        if (each.next_trial_in)
            out["some_open_keys"].back()["next_trial_in"] = in_seconds(*each.next_trial_in);
    }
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

std::string text_of(const call_error& error)
{
    return error ? to_string(error) : "";
}

json to_json(const traffic_counts& counts)
{
    // A fallback is counted a moment before its call ends.
    return {{"ok", counts.successes - std::min(counts.fallbacks, counts.successes)},
            {"fallback", counts.fallbacks},
            {"rejected", counts.rejections},
            {"failed", counts.failures},
            {"misused", counts.misuses},
            {"extra", counts.extra_attempts}};
}

json to_json(event happened, time_point now)
{
    happened.pipeline.clear();
    const std::string cause =
        text_of(happened.change ? happened.change->cause : call_error{happened.code, happened.exception});
    return {{"kind", to_string(happened.kind)},
            {"cause", cause},
            {"text", to_string(happened)},
            {"ago", in_seconds(std::max(now - happened.at, duration::zero()))}};
}

json to_json(const incident& spell, time_point now)
{
    json out{{"began_ago", in_seconds(now - spell.began)},
             {"error", text_of(spell.error)},
             {"affected", to_json(spell.affected)}};
    if (spell.ended)
        out["ended_ago"] = in_seconds(now - *spell.ended);
    if (spell.opening)
        out["opening"] = {{"policy", spell.opening->policy},
                          {"key", spell.opening->key},
                          {"rule", to_string(spell.opening->change.value().reason)}};
    return out;
}

json to_json(const pipeline_history& history, time_point now)
{
    using std::chrono::seconds;
    const time_point recent_from =
        std::max<time_point>(std::chrono::floor<seconds>(now) - seconds(9), history.since);
    json out{{"age", in_seconds(now - history.since)},
             {"traffic", json::array()},
             {"incidents", json::array()},
             {"last_error", text_of(history.last_error)},
             {"recent_seconds", in_seconds(now - recent_from)}};
    traffic_counts recent;
    for (const traffic_second& each : history.traffic) {
        json counts = to_json(each.counts);
        counts["ago"] = (std::chrono::floor<seconds>(now) - each.began) / seconds(1);
        out["traffic"].push_back(std::move(counts));
        if (each.began + seconds(1) > recent_from)
            recent += each.counts;
    }
    out["recent"] = to_json(recent);
    for (const incident& each : history.incidents)
        out["incidents"].push_back(to_json(each, now));
    if (const auto& latency = history.latency)
        out["latency"] = {{"p50", in_seconds(latency->p50)},
                          {"p90", in_seconds(latency->p90)},
                          {"p99", in_seconds(latency->p99)}};
    return out;
}

std::string as_text(const json& whole)
{
    // Keys and error text may be any bytes.
    return whole.dump(-1, ' ', false, json::error_handler_t::replace);
}

json to_json(const pipeline_snapshot& now)
{
    json out{{"name", now.pipeline.name},
             {"at", in_seconds(now.at.time_since_epoch())},
             {"latency_counts", now.latency.counts},
             {"rejections", now.rejections},
             {"history", to_json(now.history, now.at)},
             {"stages", json::array()},
             {"recent", json::array()}};
    for (std::size_t kind = 0; kind < ending_count; ++kind)
        out["calls"][std::string(to_string(static_cast<ending>(kind)))] =
            now.count(static_cast<ending>(kind));
    for (std::size_t kind = 0; kind < now.events.size(); ++kind)
        out["events"][std::string(to_string(static_cast<event_kind>(kind)))] = now.events[kind];
    for (const stage_info& stage : now.pipeline.stages)
        out["stages"].push_back(to_json(stage));
    for (const recent_event& each : now.recent) {
        out["recent"].push_back(to_json(each.latest, now.at));
        out["recent"].back()["times"] = each.times;
    }
    return out;
}

} // namespace

std::string snapshot_json(const registry& observed)
{
    // A page that sees this change knows that the server has restarted.
    static const auto process = std::to_string(std::random_device()());
    json out{{"process", process},
             {"time", in_seconds(std::chrono::system_clock::now().time_since_epoch())},
             {"pipelines", json::array()},
             {"reloads", json::array()}};
    for (const duration bound : latency_histogram::bounds)
        out["latency_bounds"].push_back(in_seconds(bound));
    for (const event& each : observed.reloads().latest)
        out["reloads"].push_back(to_json(each, observed.now()));
    for (const pipeline_snapshot& each : observed.snapshot())
        out["pipelines"].push_back(to_json(each));
    return as_text(out);
}

std::optional<std::string> detail::pipeline_json(const registry& observed, std::string_view name)
{
    return observed.snapshot(name).transform(
        [](const pipeline_snapshot& found) { return as_text(to_json(found)); });
}

} // namespace breakwater
