// Spans for a pipeline's calls and attempts.

#include <breakwater/breakwater.hpp>
#include <breakwater/otel.hpp>

#include <opentelemetry/trace/provider.h>

namespace bw = breakwater;

bw::pipeline<> traced_stock(const boost::asio::any_io_executor& ex)
{
    // [trace]
    const auto tracer = opentelemetry::trace::Provider::GetTracerProvider()->GetTracer("shop");
    return bw::otel::trace(bw::standard_pipeline(ex, "stock"), tracer);
    // [trace]
}
