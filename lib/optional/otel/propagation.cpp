#include "support/call_headers.hpp"

#include <breakwater/otel.hpp>

#include <opentelemetry/trace/context.h>
#include <opentelemetry/trace/default_span.h>
#include <opentelemetry/trace/propagation/http_trace_context.h>

namespace breakwater::otel {
namespace {

namespace tracing = opentelemetry::trace;
using text_view = opentelemetry::nostd::string_view;

struct w3c_headers final : opentelemetry::context::propagation::TextMapCarrier {
    text_view Get(text_view name) const noexcept override
    {
        return name == detail::traceparent_header ? parent : state;
    }
    void Set(text_view name, text_view value) noexcept override
    {
        (name == detail::traceparent_header ? parent : state).assign(value.data(), value.size());
    }

    std::string parent;
    std::string state;
};

} // namespace

trace_context context_of(const tracing::SpanContext& span, std::string_view request_id)
{
    opentelemetry::context::Context none;
    w3c_headers headers;
    tracing::propagation::HttpTraceContext().Inject(
        headers, tracing::SetSpan(
                     none, opentelemetry::nostd::shared_ptr<tracing::Span>(new tracing::DefaultSpan(span))));
    return trace_context(request_id, headers.parent,
                         trace_context::is_allowed(headers.state) ? headers.state : "");
}

tracing::SpanContext span_of(const trace_context& trace)
{
    opentelemetry::context::Context none;
    w3c_headers headers;
    headers.parent = trace.traceparent();
    headers.state = trace.tracestate();
    return tracing::GetSpan(tracing::propagation::HttpTraceContext().Extract(headers, none))->GetContext();
}

} // namespace breakwater::otel
