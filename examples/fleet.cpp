// A breaker and a quota that every instance of a service shares.

#include <breakwater/breakwater.hpp>
#include <breakwater/fleet.hpp>

namespace bw = breakwater;

bw::pipeline<> protect_payments(const boost::asio::any_io_executor& ex, const boost::redis::config& store)
{
    // [fleet]
    const bw::fleet fleet{ex, store, {.prefix = "shop"}}; // store is a boost::redis::config
    return bw::pipeline_builder{ex, "payments"}
        .circuit_breaker({.name = "payments", .fleet = fleet})
        .rate_limiter({.limit = 1000, .name = "payments", .fleet = fleet})
        .build();
    // [fleet]
}
