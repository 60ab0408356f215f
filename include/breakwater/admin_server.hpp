#pragma once

// An optional library: breakwater-admin.

#include <breakwater/registry.hpp>

#include <boost/asio/ip/tcp.hpp>

#include <memory>
#include <string>
#include <vector>

namespace breakwater {

struct admin_options {
    /// Default: any that is free.
    unsigned short port = 0;

    /// It has no authentication. Default: loopback, and then it answers only to `localhost` or an IP address.
    asio::ip::address address = asio::ip::address_v4::loopback();

    /// A connection beyond these takes the place of the oldest. Default: 32.
    count max_connections = 32;

    /// For sending a request, of up to 8 KiB, and reading its answer. Default: 10 s.
    time_span request_timeout = std::chrono::seconds(10);

    /// Further names that it answers to, such as that of a proxy in front of it. On an address other than
    /// loopback it answers to any name unless this is set. Default: none.
    std::vector<std::string> allowed_hosts = {};
};

namespace detail {
class admin_core;
}

/// Serves a dashboard at `/`, `/metrics` and `/snapshot.json`. It changes nothing.
class admin_server {
public:
    /// Listens at once, or throws `boost::system::system_error`. It keeps `run()` from returning until it is
    /// closed.
    admin_server(const executor_arg& executor, const registry& observed, const admin_options& options = {});
    admin_server(const admin_server&) = delete;
    admin_server& operator=(const admin_server&) = delete;
    ~admin_server();

    /// Where it listens.
    const asio::ip::tcp::endpoint& endpoint() const noexcept { return endpoint_; }

    /// Stops listening and drops every connection. From any thread.
    void close() const;

private:
    std::shared_ptr<detail::admin_core> core_;
    asio::ip::tcp::endpoint endpoint_;
};

/// What `/snapshot.json` serves.
std::string snapshot_json(const registry& observed);

} // namespace breakwater
