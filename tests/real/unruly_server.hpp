#pragma once

#include "real_time.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>

#include <functional>

enum class conduct { answer, reset_mid_body, never_answer, never_handshake, drip };

/// An HTTP or HTTPS server on loopback that misbehaves as it is told to.
class unruly_server {
public:
    /// `choose` is given the number of each connection, from 1.
    unruly_server(asio::io_context& context, bool uses_tls, std::function<conduct(int)> choose);

    void close() { acceptor_.close(); }
    int accepted() const noexcept { return accepted_; }
    int open_connections() const noexcept { return open_; }

    /// One GET on a new connection, as an ordinary Beast client would make it. Gives the body.
    awaitable<std::string> get();

private:
    awaitable<void> accept();
    awaitable<void> serve(asio::ip::tcp::socket peer, conduct how);

    asio::ip::tcp::acceptor acceptor_;
    asio::ip::tcp::endpoint address_;
    bool uses_tls_;
    std::function<conduct(int)> choose_;
    asio::ssl::context server_tls_{asio::ssl::context::tls_server};
    asio::ssl::context client_tls_{asio::ssl::context::tls_client};
    int accepted_ = 0;
    int open_ = 0;
};
