#pragma once

#include "store_connection.hpp"

#include <breakwater/fleet.hpp>

namespace breakwater::detail {

/// How to reach and greet one kind of server: the store, or the Sentinels that know where it is.
struct server_group {
    std::vector<redis::address> addresses;
    std::string unix_socket = {};
    bool uses_tls = false;
    redis::request greeting = redis::request();
};

/// All that a `boost::redis::config` and the options say about reaching the store, whatever the version of
/// Boost.
struct store_route {
    store_route(const redis::config& config, const fleet_options& options);

    server_group store;
    server_group sentinels;
    std::string sentinel_master;
    std::function<asio::ssl::context()> make_tls;
    verification checks;
    duration connect_timeout;
    duration reply_timeout;
};

} // namespace breakwater::detail
