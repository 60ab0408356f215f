#pragma once

#include <breakwater/breakwater.hpp>
#include <breakwater/http_client.hpp>

namespace asio = boost::asio;
namespace bw = breakwater;
using namespace std::chrono_literals;

inline bw::pipeline<bw::http::response> guard_stock(const asio::any_io_executor& ex,
                                                    const bw::balancer& replicas)
{
    const bw::http::response unknown{boost::beast::http::status::ok, 11, "unknown"};
    return bw::pipeline_builder{ex, "stock"}
        .fallback(unknown)  // answers when everything below has failed
        .timeout(2s)        // for the whole call
        .retry()            // up to three attempts
        .balancer(replicas) // each attempt goes to a healthy replica
        .timeout(500ms)     // for each attempt
        .build();
}
