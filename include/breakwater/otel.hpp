#pragma once

// An optional library: breakwater-otel.

#include <breakwater/pipeline.hpp>

#include <opentelemetry/trace/tracer.h>

namespace breakwater::otel {

using tracer_ptr = opentelemetry::nostd::shared_ptr<opentelemetry::trace::Tracer>;

struct trace_options {
    /// Use `kInternal` for a pipeline around a server's own handler. Default: each attempt calls a service.
    opentelemetry::trace::SpanKind attempt_kind = opentelemetry::trace::SpanKind::kClient;
};

/// For `call_options::trace`, to make a span of your own the parent of a call.
trace_context context_of(const opentelemetry::trace::SpanContext& span, std::string_view request_id = {});

/// The other way: the parent for a span of your own inside a call. It is not valid if `trace` has no span.
opentelemetry::trace::SpanContext span_of(const trace_context& trace);

} // namespace breakwater::otel

namespace breakwater::detail {
void add_tracing(const shared_state& pipeline, otel::tracer_ptr tracer, const otel::trace_options& options);
}

namespace breakwater::otel {

/// From now on, each call through `guard` and its copies has a span, with a child for each attempt. That
/// holds through reloads of its settings. The parent is the call's `trace`, and never the thread's current
/// span.
///
/// Throws `std::invalid_argument` if the pipeline is traced already, or `tracer` is null.
template <class Result>
pipeline<Result> trace(const pipeline<Result>& guard, tracer_ptr tracer, const trace_options& options = {})
{
    detail::add_tracing(detail::access::state_of(guard), std::move(tracer), options);
    return guard;
}

} // namespace breakwater::otel
