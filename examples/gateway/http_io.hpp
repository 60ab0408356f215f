#pragma once

// A plain HTTP client and server on Beast. Nothing here knows of Breakwater.

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>

#include <functional>
#include <string>

namespace shop {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using tcp = asio::ip::tcp;
using request = http::request<http::string_body>;
using response = http::response<http::string_body>;

/// One GET on a connection of its own.
asio::awaitable<response> get(tcp::endpoint server, std::string target);

response json_response(http::status status, std::string body);

/// Answers requests on loopback until it is closed. It must outlive its context's `run()`.
class server {
public:
    using handler = std::function<asio::awaitable<response>(request)>;

    /// Port 0 picks a free one.
    server(const asio::any_io_executor& executor, handler answer, unsigned short port = 0);

    const tcp::endpoint& address() const noexcept { return address_; }

    /// While closed, connections are refused. It opens again on the same port.
    void open();
    void close() { acceptor_.close(); }

private:
    asio::awaitable<void> accept();
    asio::awaitable<void> converse(tcp::socket peer);

    tcp::acceptor acceptor_;
    tcp::endpoint address_;
    handler answer_;
};

} // namespace shop
