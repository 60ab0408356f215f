#pragma once

// Drills on real sockets. Each prints a table, and says whether the promises that it checks have held.

#include "../svg.hpp"
#include "../table.hpp"

#include <breakwater/breakwater.hpp>
#include <breakwater/http_client.hpp>

#include <gateway/server.hpp>

namespace loopback {

namespace asio = boost::asio;
namespace bw = breakwater;
namespace http = boost::beast::http;
using namespace std::chrono_literals;
using asio::awaitable;
using bench::fixed;
using bw::http::request;
using bw::http::response;

bool drill_replicas();
bool drill_chain();
bool time_clients();

/// It saves a chart in `folder`.
void drill_overload(const std::string& folder);

} // namespace loopback
