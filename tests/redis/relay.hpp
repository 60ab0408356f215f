#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>

#include <list>
#include <memory>
#include <string>

/// Stands between an instance and a store on loopback, as the network does.
class relay {
public:
    enum class fault { none, drops_packets, resets_connections };

    relay(const boost::asio::any_io_executor& executor, const std::string& store_port);
    relay(const relay&) = delete;
    relay& operator=(const relay&) = delete;
    ~relay();

    std::string port() const;
    void set(fault now);

    /// New connections go there, as when a name has moved. Those that are open stay.
    void point_at(const std::string& store_port);

private:
    struct state;
    std::shared_ptr<state> state_;
};
