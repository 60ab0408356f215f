#include "support/busy_server.hpp"
#include "support/service.hpp"

#include <breakwater/metrics.hpp>

#include <prometheus/metric_family.h>

TEST_SUITE_BEGIN("metrics");

TEST_CASE_FIXTURE(world, "the metrics say what has happened")
{
    const bw::registry registry{ex};
    const auto guarded = registry.add(bw::pipeline_builder{ex, "a \"b\"\n\\"}
                                          .retry(plain_retry(3, 1s))
                                          .circuit_breaker(small_breaker())
                                          .bulkhead({.max_concurrent = 4})
                                          .build());
    start(guarded(hangs));
    finish(guarded([] { return fails(); }));
    const std::string text = bw::metrics_text(registry);
    for (const auto& each :
         {std::pair("calls_total", R"(,ending="rejection"} 1)"),
          std::pair("calls_total", R"(,ending="success"} 0)"), std::pair("retries_total", "} 2"),
          std::pair("call_duration_seconds_sum", "} 2"),
          std::pair("call_duration_seconds_bucket", R"(,le="1"} 0)"),
          std::pair("call_duration_seconds_bucket", R"(,le="2.5"} 1)"),
          std::pair("rejections_total", R"(,policy="circuit_breaker"} 1)"),
          std::pair("rejections_total", R"(,policy="bulkhead"} 0)"),
          std::pair("circuit_state", R"(,policy="circuit_breaker",position="1",state="open"} 1)"),
          std::pair("circuit_transitions_total", R"(,policy="circuit_breaker",state="open"} 1)"),
          std::pair("permits_in_use", R"(,policy="bulkhead",position="2"} 1)"),
          std::pair("calls_queued", R"(,policy="bulkhead",position="2"} 0)")}) {
        const std::string line =
            std::string("\nbreakwater_") + each.first + R"({pipeline="a \"b\"\n\\")" + each.second + "\n";
        CHECK_MESSAGE(text.find(line) != std::string::npos, line);
    }
}

TEST_CASE_FIXTURE(world, "the number of series does not grow with keys or errors")
{
    const bw::registry registry{ex};
    const bw::keyed hosts{[&](std::string_view key) {
        return bw::circuit_breaker{ex, {.trip = bw::consecutive_failures{1}, .name = key}};
    }};
    const auto guarded = registry.add(bw::pipeline_builder{ex, "p"}.add(hosts).build());
    const auto collectable = bw::make_collectable(registry);
    const auto series_after = [&](int keys) {
        for (int i = 1; i <= keys; ++i)
            start(guarded([i] { return fails({}, error_code(i, boost::system::generic_category())); },
                          {.key = std::to_string(i)}));
        std::size_t series = 0;
        for (const auto& family : collectable->Collect())
            series += family.metric.size();
        return series;
    };
    const std::size_t at_first = series_after(2);
    CHECK(series_after(10'000) == at_first);
}

TEST_CASE_FIXTURE(world, "a load shedder says what it refuses, and why")
{
    const bw::registry registry{ex};
    busy_server server(*this);
    server.guard = registry.add(bw::pipeline_builder{ex, "p"}.load_shedder().build());
    server.offer({{2s, 3}});
    const std::string text = bw::metrics_text(registry);
    const std::string labels = R"({pipeline="p",policy="load_shedder",position="0")";
    CHECK(text.find("breakwater_shedding" + labels + R"(,priority="normal"} 1)") != std::string::npos);
    CHECK(text.find("breakwater_shedding" + labels + R"(,priority="high"} 0)") != std::string::npos);
    CHECK(text.find("breakwater_event_loop_delay_seconds" + labels + "} 0.00") != std::string::npos);
}

TEST_CASE_FIXTURE(world, "a balancer has the same few series however many endpoints it has")
{
    const bw::registry registry{ex};
    const bw::balancer replicas{ex, {"a"}};
    const auto guarded = registry.add(bw::pipeline_builder{ex, "p"}.balancer(replicas).build());
    const auto lines = std::ranges::count(bw::metrics_text(registry), '\n');
    for (int i = 0; i < 10; ++i)
        start(guarded([] { return fails(); }));
    replicas.set_endpoints({"a", "b", "c"});
    const std::string text = bw::metrics_text(registry);
    CHECK(std::ranges::count(text, '\n') == lines);
    for (const char* line : {R"(endpoints{pipeline="p",policy="balancer",position="0",state="ejected"} 1)",
                             R"(endpoints{pipeline="p",policy="balancer",position="0",state="serving"} 2)",
                             R"(circuit_transitions_total{pipeline="p",policy="balancer",state="open"} 1)"})
        CHECK_MESSAGE(text.find(line) != std::string::npos, line);
}

TEST_SUITE_END();
