#pragma once

#include "connection_pool.hpp"

#include <breakwater/bulkhead.hpp>
#include <breakwater/http_client.hpp>

namespace breakwater::detail {

/// What all of a client's connections have in common.
struct connection_rules {
    std::shared_ptr<context_handle> home;
    std::shared_ptr<asio::ssl::context> tls;
    std::int64_t max_connections;
    duration idle_timeout;
    response_limits limits;
};

/// An attempt to send a request.
struct http_attempt {
    std::shared_ptr<const outgoing_request> request;
    attempt current;
    unsent_mark also_unsent = {}; ///< That of an attempt inside `current`.
};

/// One address of one URL, and the connections to it.
class destination : public std::enable_shared_from_this<destination> {
public:
    destination(const asio::any_io_executor& executor, base_url url, const asio::ip::address& address,
                connection_rules rules);

    /// Waits for a connection if all are in use.
    asio::awaitable<http::response> send(http_attempt sending);

private:
    asio::awaitable<http::response> exchange(const http_attempt& sending);

    base_url url_;
    asio::ip::tcp::endpoint address_;
    connection_rules rules_;
    bulkhead in_use_;
    std::shared_ptr<connection_pool> idle_;
};

} // namespace breakwater::detail
