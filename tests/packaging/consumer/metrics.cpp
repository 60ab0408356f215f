#include <breakwater/metrics.hpp>
#include <breakwater/pipeline_builder.hpp>

#include <boost/asio/io_context.hpp>

int main()
{
    boost::asio::io_context context;
    const breakwater::registry registry{context};
    const auto prices = registry.add(breakwater::pipeline_builder{context, "prices"}.build());
    return breakwater::metrics_text(registry).find(prices.name()) == std::string::npos ? 1 : 0;
}
