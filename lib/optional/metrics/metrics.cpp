#include <breakwater/metrics.hpp>

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <array>
#include <limits>
#include <map>

namespace breakwater {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;
using labels = std::vector<ClientMetric::Label>;

constexpr std::array all_states{circuit_state::closed, circuit_state::open, circuit_state::half_open};

/// Gathers series into families. No label's value comes from a key or an error, so their number is bounded.
class scrape {
public:
    explicit scrape(const registry& observed)
    {
        for (const pipeline_snapshot& each : observed.snapshot())
            add_pipeline(each);
        counter("events_dropped_total", "Events that listeners missed because they were too far behind.", {},
                observed.dropped_events());
        const reload_history reloads = observed.reloads();
        for (const auto& [result, times] :
             {std::pair("applied", reloads.applied), std::pair("refused", reloads.refused)})
            counter("settings_reloads_total", "Reloads of settings, by their result.", {{"result", result}},
                    times);
        gauge("settings_refused", "1 while the latest reload of settings was refused.", {},
              !reloads.latest.empty() && reloads.latest.front().kind == event_kind::settings_refused ? 1 : 0);
    }

    std::vector<prometheus::MetricFamily> take()
    {
        std::vector<prometheus::MetricFamily> all;
        all.reserve(families_.size());
        for (auto& each : families_)
            all.push_back(std::move(each.second));
        return all;
    }

private:
    static labels with(labels known, const char* name, std::string_view value)
    {
        known.push_back({name, std::string(value)});
        return known;
    }

    ClientMetric& series(MetricType type, const std::string& name, const char* help, labels tags)
    {
        auto& family =
            families_.try_emplace(name, prometheus::MetricFamily{"breakwater_" + name, help, type, {}})
                .first->second;
        ClientMetric& added = family.metric.emplace_back();
        added.label = std::move(tags);
        return added;
    }

    void counter(const std::string& name, const char* help, labels tags, std::uint64_t value)
    {
        series(MetricType::Counter, name, help, std::move(tags)).counter.value = static_cast<double>(value);
    }

    void gauge(const std::string& name, const char* help, labels tags, std::optional<std::int64_t> value)
    {
        if (value)
            series(MetricType::Gauge, name, help, std::move(tags)).gauge.value = static_cast<double>(*value);
    }

    void add_pipeline(pipeline_snapshot now)
    {
        const labels tags{{"pipeline", now.pipeline.name}};
        for (std::size_t kind = 0; kind < ending_count; ++kind)
            counter("calls_total", "Calls, by how they ended for the caller.",
                    with(tags, "ending", to_string(static_cast<ending>(kind))),
                    now.count(static_cast<ending>(kind)));
        add_latency(tags, now.latency);
        add_events(tags, now);

        for (std::size_t position = 0; position < now.pipeline.stages.size(); ++position) {
            const stage_info& stage = now.pipeline.stages[position];
            add_stage(with(with(tags, "policy", stage.name), "position", std::to_string(position)), stage);
            // A series that begins at zero lets a rate show the first increase.
            if (stage.state || stage.queued || stage.endpoints || stage.loop_delay || stage.kind == "keyed")
                now.rejections.try_emplace(stage.name);
            if (stage.state || stage.endpoints)
                for (const circuit_state state : all_states)
                    now.transitions.try_emplace({stage.name, state});
        }
        for (const auto& [policy, times] : now.rejections)
            counter("rejections_total", "Calls and attempts that a policy refused.",
                    with(tags, "policy", policy), times);
        for (const auto& [change, times] : now.transitions)
            counter("circuit_transitions_total", "Changes of a breaker's state, by the new state.",
                    with(with(tags, "policy", change.first), "state", to_string(change.second)), times);
    }

    void add_latency(const labels& tags, const latency_histogram& latency)
    {
        auto& histogram =
            series(MetricType::Histogram, "call_duration_seconds", "How long whole calls took.", tags)
                .histogram;
        for (std::size_t i = 0; i < latency.counts.size(); ++i) {
            histogram.sample_count += latency.counts[i];
            const bool is_last = i == latency_histogram::bounds.size();
            histogram.bucket.push_back(
                {histogram.sample_count,
                 is_last ? std::numeric_limits<double>::infinity()
                         : std::chrono::duration<double>(latency_histogram::bounds[i]).count()});
        }
        histogram.sample_sum = latency.total_seconds;
    }

    void add_events(const labels& tags, const pipeline_snapshot& now)
    {
        const auto add = [&](event_kind kind, const char* name, const char* help) {
            counter(name, help, tags, now.count(kind));
        };
        add(event_kind::retry, "retries_total", "Retries that were scheduled.");
        add(event_kind::hedge, "hedges_total", "Attempts that were started beside another.");
        add(event_kind::timeout, "timeouts_total", "Calls and attempts that a deadline ended.");
        add(event_kind::overrun, "overruns_total", "Good values that came after a deadline.");
        add(event_kind::fallback, "fallbacks_total",
            "Failures that a fallback or a cache's last good value replaced.");
        add(event_kind::budget_exhausted, "budget_exhausted_total",
            "Retries and hedges not made for want of budget.");
        add(event_kind::stale_result, "stale_results_total",
            "Results that a breaker ignored because its state had changed.");
        add(event_kind::fleet_lost, "fleet_losses_total", "Times that a policy lost its fleet's store.");
        add(event_kind::fleet_bad_value, "fleet_bad_values_total",
            "Times that a fleet's store held something unreadable.");
        add(event_kind::fleet_disagreement, "fleet_disagreements_total",
            "Times that another instance was found to give a shared policy other options.");
        add(event_kind::would_reject, "would_reject_total",
            "Calls that a breaker which only observes would have refused.");
    }

    void add_stage(const labels& tags, const stage_info& stage)
    {
        if (stage.state)
            for (const circuit_state state : all_states)
                gauge("circuit_state", "1 for the state that a breaker is in.",
                      with(tags, "state", to_string(state)), stage.state == state ? 1 : 0);
        const bool is_bulkhead = stage.kind == "bulkhead";
        gauge(is_bulkhead ? "permits_in_use" : "keys_in_use",
              is_bulkhead ? "A bulkhead's permits that are in use."
                          : "The keys that a cache or keyed policy holds.",
              tags, stage.in_use);
        gauge(is_bulkhead ? "permits_limit" : "keys_limit",
              is_bulkhead ? "A bulkhead's permits." : "The most keys that a cache or keyed policy may hold.",
              tags, stage.limit);
        gauge("fleet_connected", "1 while a policy reaches its fleet's store.", tags, stage.reaches_fleet);
        gauge("calls_queued", "Calls that wait for a permit or for tokens.", tags, stage.queued);
        gauge("keys_open", "Keys whose breaker is open.", tags, stage.open_keys);
        if (stage.loop_delay) {
            series(MetricType::Gauge, "event_loop_delay_seconds", "How long work waits for the event loop.",
                   tags)
                .gauge.value = std::chrono::duration<double>(*stage.loop_delay).count();
            for (const priority rank : {priority::low, priority::normal, priority::high, priority::critical})
                gauge("shedding", "1 while a load shedder refuses calls of this priority.",
                      with(tags, "priority", to_string(rank)), stage.sheds_up_to >= rank ? 1 : 0);
        }
        if (const auto& all = stage.endpoints)
            for (const auto& [state, number] :
                 {std::pair("serving", all->serving), std::pair("avoided", all->avoided),
                  std::pair("ejected", all->ejected)})
                gauge("endpoints", "A balancer's endpoints, by their state.", with(tags, "state", state),
                      number);
    }

    std::map<std::string, prometheus::MetricFamily> families_;
};

class collectable final : public prometheus::Collectable {
public:
    explicit collectable(registry observed) : observed_(std::move(observed)) {}

    std::vector<prometheus::MetricFamily> Collect() const override { return scrape(observed_).take(); }

private:
    registry observed_;
};

} // namespace

std::shared_ptr<prometheus::Collectable> make_collectable(const registry& observed)
{
    return std::make_shared<collectable>(observed);
}

std::string metrics_text(const registry& observed)
{
    return prometheus::TextSerializer().Serialize(scrape(observed).take());
}

} // namespace breakwater
