#include "support/service.hpp"

#include <breakwater/http_status.hpp>
#include <breakwater/otel.hpp>

#include <opentelemetry/exporters/memory/in_memory_span_exporter.h>
#include <opentelemetry/sdk/trace/simple_processor.h>
#include <opentelemetry/sdk/trace/tracer_provider.h>
#include <opentelemetry/trace/scope.h>

#include <ranges>

namespace {

namespace sdk = opentelemetry::sdk::trace;
using opentelemetry::exporter::memory::InMemorySpanExporter;
using opentelemetry::trace::StatusCode;

struct traced_world : world {
    traced_world()
    {
        auto exporter = std::make_unique<InMemorySpanExporter>(1000);
        exported = exporter->GetData();
        provider = std::make_unique<sdk::TracerProvider>(
            std::make_unique<sdk::SimpleSpanProcessor>(std::move(exporter)));
        tracer = provider->GetTracer("test");
    }

    /// Those that have ended, in that order.
    std::vector<const sdk::SpanData*> spans_named(std::string_view name)
    {
        ended.append_range(exported->GetSpans() | std::views::as_rvalue);
        return ended |
               std::views::transform([](const auto& each) -> const sdk::SpanData* { return each.get(); }) |
               std::views::filter(
                   [&](const sdk::SpanData* each) { return std::string(each->GetName()) == name; }) |
               std::ranges::to<std::vector>();
    }

    std::shared_ptr<opentelemetry::exporter::memory::InMemorySpanData> exported;
    std::unique_ptr<sdk::TracerProvider> provider;
    bw::otel::tracer_ptr tracer;
    std::vector<std::unique_ptr<sdk::SpanData>> ended;
};

template <class T, class Holder>
std::optional<T> attribute(const Holder& holder, const std::string& name)
{
    const auto found = holder.GetAttributes().find(name);
    return found == holder.GetAttributes().end() ? std::nullopt
                                                 : std::optional(opentelemetry::nostd::get<T>(found->second));
}

std::vector<std::string> events_of(const sdk::SpanData& span)
{
    return span.GetEvents() | std::views::transform(&sdk::SpanDataEvent::GetName) |
           std::ranges::to<std::vector>();
}

} // namespace

TEST_CASE_FIXTURE(traced_world,
                  "a call has a span, with a child for each attempt and events for what the policies did")
{
    const auto stock = bw::otel::trace(bw::pipeline_builder{ex, "stock"}
                                           .fallback(0)
                                           .retry(plain_retry(5, 1s))
                                           .circuit_breaker(small_breaker())
                                           .build(),
                                       tracer);
    const auto unavailable = [] { return fails(1ms, error_code(503, bw::http::status_category())); };
    CHECK(finish(stock(unavailable, {.trace = bw::trace_context("order 7")}))->value == 0);

    const sdk::SpanData& call = *spans_named("stock").at(0);
    CHECK(!call.GetParentSpanId().IsValid());
    CHECK(call.GetStatus() == StatusCode::kUnset);
    CHECK(attribute<std::string>(call, "breakwater.request_id") == "order 7");
    CHECK(events_of(call) == std::vector<std::string>{"breakwater.retry", "breakwater.retry",
                                                      "breakwater.rejection", "breakwater.fallback"});
    CHECK(attribute<double>(call.GetEvents()[0], "breakwater.backoff") == 1);
    CHECK(attribute<std::string>(call.GetEvents()[2], "error.type") == "breakwater.circuit_open");

    const auto attempts = spans_named("stock attempt");
    REQUIRE(attempts.size() == 2);
    for (const sdk::SpanData* each : attempts) {
        CHECK(each->GetParentSpanId() == call.GetSpanId());
        CHECK(each->GetStatus() == StatusCode::kError);
        CHECK(attribute<std::string>(*each, "error.type") == "503");
    }
    CHECK(!attribute<std::int64_t>(*attempts[0], "http.request.resend_count"));
    CHECK(attribute<std::int64_t>(*attempts[1], "http.request.resend_count") == 1);
    CHECK(stock.describe().stages.size() == 3);
}

TEST_CASE_FIXTURE(traced_world, "parents are right when calls interleave, whatever the thread's current span")
{
    const opentelemetry::trace::Scope misleading(tracer->StartSpan("current"));
    const auto door = bw::otel::trace(bw::pipeline_builder{ex, "door"}.build(), tracer);
    const auto stock = bw::otel::trace(bw::pipeline_builder{ex, "stock"}.timeout(1s).build(), tracer);
    const auto incoming = tracer->StartSpan("incoming")->GetContext();
    std::vector<opentelemetry::trace::SpanId> sent;
    const auto handler = [&](bw::duration takes) {
        return [&, takes]() -> awaitable<int> {
            co_await sleep(1ms);
            co_return co_await stock([&](bw::attempt current) {
                sent.push_back(bw::otel::span_of(*current.trace).span_id());
                return gives(1, takes);
            });
        };
    };
    start(door(handler(10ms), {.trace = bw::otel::context_of(incoming)}));
    start(door(handler(20ms)));
    time.run();

    for (const std::size_t request : {0U, 1U}) {
        CHECK(spans_named("stock attempt").at(request)->GetSpanId() == sent.at(request));
        CHECK(spans_named("stock attempt").at(request)->GetParentSpanId() ==
              spans_named("stock").at(request)->GetSpanId());
        CHECK(spans_named("stock").at(request)->GetParentSpanId() ==
              spans_named("door attempt").at(request)->GetSpanId());
    }
    CHECK(spans_named("door")[0]->GetParentSpanId() == incoming.span_id());
    CHECK(!spans_named("door")[1]->GetParentSpanId().IsValid());
}

TEST_CASE_FIXTURE(traced_world, "a hedge's attempts are siblings, and the loser is no error")
{
    const auto stock =
        bw::otel::trace(bw::pipeline_builder{ex, "stock"}.hedge({.after = 10ms}).build(), tracer);
    finish(stock([](bw::attempt current) { return gives(1, current.number == 1 ? 1s : 5ms); }));
    REQUIRE(spans_named("stock attempt").size() == 2);
    for (const sdk::SpanData* each : spans_named("stock attempt")) {
        CHECK(each->GetParentSpanId() == spans_named("stock").at(0)->GetSpanId());
        CHECK(each->GetStatus() == StatusCode::kUnset);
    }
    CHECK(attribute<bool>(*spans_named("stock attempt")[1], "breakwater.cancelled") == true);
}

TEST_CASE_FIXTURE(
    traced_world,
    "an abandoned attempt's span ends when the attempt does, and tracing outlasts a replacement")
{
    const auto stock = bw::otel::trace(bw::pipeline_builder{ex, "stock"}.build(), tracer);
    stock.replace(bw::pipeline_builder{ex}.timeout(1s, {.abandon = true}).build());
    finish(stock([] { return deaf(gives(1, 1min)); }));
    CHECK(attribute<std::string>(*spans_named("stock").at(0), "error.type") == "breakwater.timed_out");
    CHECK(spans_named("stock attempt").empty());
    time.run();
    CHECK(spans_named("stock attempt").size() == 1);
    CHECK_THROWS_AS(bw::otel::trace(stock, tracer), std::invalid_argument);
}
