#pragma once

#include "real_time.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>

#include <functional>

enum class conduct {
    answer,
    reset_mid_body,
    never_answer,
    never_handshake,
    drip,
    close_when_idle,
    close_when_asked_again,
    send_408_when_asked_again,
    send_hints_first,
    send_too_much,
    end_body_by_closing,
    refuse_upload_unread,
};

/// An HTTP or HTTPS server on loopback that misbehaves as it is told to.
class unruly_server {
public:
    /// `choose` is given the number of each connection, from 1.
    unruly_server(asio::io_context& context, bool uses_tls, std::function<conduct(int)> choose);

    void close() { acceptor_.close(); }
    int accepted() const noexcept { return accepted_; }
    int open_connections() const noexcept { return open_; }

    std::string port() const { return std::to_string(address_.port()); }

    /// It trusts this server's certificate, which is for "localhost".
    const std::shared_ptr<asio::ssl::context>& client_tls() const noexcept { return client_tls_; }

    /// The header of each request that it has read.
    std::vector<std::string> requests;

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
    std::shared_ptr<asio::ssl::context> client_tls_ =
        std::make_shared<asio::ssl::context>(asio::ssl::context::tls_client);
    int accepted_ = 0;
    int open_ = 0;
};
