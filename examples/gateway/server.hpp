#pragma once

// A plain HTTP server on Beast. Nothing here knows of Breakwater.

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>

#include <functional>
#include <list>
#include <string>

namespace shop {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using tcp = asio::ip::tcp;
using request = http::request<http::string_body>;
using response = http::response<http::string_body>;

response json_response(http::status status, std::string body);

/// Answers requests on loopback until it is closed. It must outlive its context's `run()`.
class server {
public:
    using handler = std::function<asio::awaitable<response>(request)>;

    /// Port 0 picks a free one.
    server(const asio::any_io_executor& executor, handler answer, unsigned short port = 0);

    const tcp::endpoint& address() const noexcept { return address_; }
    std::string url() const { return "http://127.0.0.1:" + std::to_string(address_.port()); }

    /// While closed, it has no connections and refuses new ones. It opens again on the same port.
    void open();
    void close();

private:
    asio::awaitable<void> accept();
    void start_conversation(tcp::socket peer);
    asio::awaitable<void> converse(tcp::socket& peer);

    tcp::acceptor acceptor_;
    tcp::endpoint address_;
    handler answer_;
    std::list<tcp::socket> peers_;
};

} // namespace shop
