#include "core/pipeline_state.hpp"

#include <breakwater/http_status.hpp>
#include <breakwater/otel.hpp>

#include <boost/core/demangle.hpp>

#include <array>
#include <format>

namespace breakwater {
namespace {

namespace api = opentelemetry::trace;
using span_ptr = opentelemetry::nostd::shared_ptr<api::Span>;

/// OpenTelemetry wants few distinct values: an HTTP status, an exception's type or the name of an error.
std::string error_type(const error_code& code, const std::exception_ptr& exception)
{
    constexpr std::array ours{"circuit_open", "timed_out",     "bulkhead_full", "rate_limited", "exception",
                              "bad_result",   "too_many_keys", "no_endpoints",  "overloaded",   "draining"};
    try {
        if (code == errc::exception && exception)
            std::rethrow_exception(exception);
    } catch (const std::exception& thrown) {
        return boost::core::demangle(typeid(thrown).name());
    } catch (...) {
        return "_OTHER";
    }
    if (code.category() == http::status_category())
        return std::to_string(code.value());
    if (const auto index = static_cast<std::size_t>(code.value() - 1);
        code.category() == error_category() && index < ours.size())
        return std::format("breakwater.{}", ours[index]);
    return std::format("{}:{}", code.category().name(), code.value());
}

void add_event(api::Span& span, const event& happened)
{
    const std::string error = happened.code ? error_type(happened.code, happened.exception) : "";
    std::vector<std::pair<opentelemetry::nostd::string_view, opentelemetry::common::AttributeValue>> details{
        {"breakwater.policy", happened.policy}};
    if (!error.empty())
        details.emplace_back("error.type", error);
    if (happened.kind == event_kind::retry)
        details.emplace_back("breakwater.backoff", std::chrono::duration<double>(happened.delay).count());
    span.AddEvent(std::format("breakwater.{}", to_string(happened.kind)), details);
}

/// The span of a call or of an attempt. It ends however the call leaves the stage.
struct open_span {
    static constexpr bool ends_with_call = true;

    open_span(span_ptr started, trace_context around) noexcept
        : span(std::move(started)), outside(std::move(around))
    {
    }
    open_span(const open_span&) = delete;
    open_span& operator=(const open_span&) = delete;
    ~open_span() { span->End(); }

    span_ptr span;
    trace_context outside;
    trace_context inside;
};

class span_stage : public stateful_stage<open_span> {
public:
    span_stage(std::string_view name, otel::tracer_ptr tracer, api::SpanKind kind)
        : stateful_stage(name), tracer_(std::move(tracer)), kind_(kind)
    {
    }

    step leave(call_context& call) final
    {
        const open_span& own = *local(call);
        call.set_trace(own.outside);
        if (call.kind() == ending::cancellation) {
            own.span->SetAttribute("breakwater.cancelled", true);
        } else if (call.kind() != ending::success) {
            const failure& why = call.failure();
            own.span->SetAttribute("error.type", error_type(why.code, why.exception));
            // Only the code's own words, since an exception's may hold data that should not leave the
            // process.
            own.span->SetStatus(api::StatusCode::kError, why.code.message());
        }
        return step::outward;
    }

    void describe(stage_info& info) const final { info.kind.clear(); }
    void bound(call_bounds& /*bounds*/) const final {}

protected:
    /// Makes the new span the parent of all that runs inside this stage.
    const span_ptr& start_span(call_context& call)
    {
        const trace_context around = call.trace();
        api::StartSpanOptions options;
        options.kind = kind_;
        options.parent = opentelemetry::context::Context(api::kIsRootSpanKey, true);
        if (const api::SpanContext parent = parent_in(call, around); parent.IsValid())
            options.parent = parent;
        open_span& own = emplace_local(call, tracer_->StartSpan(name(), options), around);
        if (const api::SpanContext started = own.span->GetContext(); started.IsValid())
            call.set_trace(own.inside = otel::context_of(started, around.request_id()));
        return own.span;
    }

private:
    static api::SpanContext parent_in(call_context& call, const trace_context& around)
    {
        if (around.traceparent().empty())
            return api::SpanContext::GetInvalid();
        const open_span* const ours = find_local(
            call, [&](const open_span& each) { return each.inside.traceparent() == around.traceparent(); });
        return ours ? ours->span->GetContext() : otel::span_of(around);
    }

    otel::tracer_ptr tracer_;
    api::SpanKind kind_;
};

class call_span_stage final : public span_stage {
public:
    using span_stage::span_stage;

    step enter(call_context& call) override
    {
        const span_ptr& span = start_span(call);
        if (!span->IsRecording())
            return step::inward;
        if (const std::string id(call.trace().request_id()); !id.empty())
            span->SetAttribute("breakwater.request_id", id);
        call.on_event([span](const event& happened) { add_event(*span, happened); });
        return step::inward;
    }
};

class attempt_span_stage final : public span_stage {
public:
    using span_stage::span_stage;

    step enter(call_context& call) override
    {
        const span_ptr& span = start_span(call);
        if (const std::int64_t earlier = call.attempts(); earlier != 0)
            span->SetAttribute("http.request.resend_count", earlier);
        if (!call.endpoint().empty())
            span->SetAttribute("breakwater.endpoint", std::string(call.endpoint()));
        return step::inward;
    }
};

} // namespace

void detail::add_tracing(const shared_state& pipeline, otel::tracer_ptr tracer,
                         const otel::trace_options& options)
{
    if (!tracer)
        throw std::invalid_argument("breakwater: the tracer must not be null");
    const std::string name = pipeline->name().empty() ? "pipeline" : pipeline->name();
    pipeline->surround(std::make_shared<call_span_stage>(name, tracer, api::SpanKind::kInternal),
                       std::make_shared<attempt_span_stage>(name + " attempt", tracer, options.attempt_kind));
}

} // namespace breakwater
