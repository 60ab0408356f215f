#pragma once

#include "outgoing_request.hpp"

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>

#include <optional>

namespace breakwater::detail {

struct response_limits {
    std::uint32_t header;
    std::uint64_t body;
};

/// One connection to a server, which carries one exchange at a time.
class http_connection {
public:
    http_connection(const asio::any_io_executor& executor, response_limits limits);
    http_connection(const http_connection&) = delete;
    http_connection& operator=(const http_connection&) = delete;
    ~http_connection() = default;

    /// Throws if it cannot connect, or cannot verify the server. `tls` is null for plain HTTP.
    asio::awaitable<void> open(const asio::ip::tcp::endpoint& address, const base_url& url,
                               asio::ssl::context* tls);

    /// Where the header of the next request is to be written.
    std::string& header() noexcept { return header_; }

    /// Sends `header()` and the message's body, and reads the response.
    asio::awaitable<error_code> exchange(const http::request& message);

    // These are about the last exchange.

    http::response take_response() { return parser_->release(); }
    bool is_reusable() const noexcept { return socket_.is_open(); }

    /// Whether its ending is what a server does to an idle connection: nothing but a close, or a 408.
    bool looks_expired() const noexcept;

    /// Whether the server has neither closed it nor sent anything since. This takes a system call.
    bool is_quiet() noexcept;

    asio::execution_context& context() noexcept { return *context_; }

    time_point idle_since;

private:
    using parser = boost::beast::http::response_parser<boost::beast::http::string_body>;
    using transfer = asio::awaitable<std::tuple<error_code, std::size_t>>;

    transfer write(const std::string& body);
    asio::awaitable<error_code> read_response(const http::request& message);
    asio::awaitable<error_code> upload(const http::request& message);
    void close() noexcept;

    asio::execution_context* context_;
    asio::ip::tcp::socket socket_;
    std::optional<asio::ssl::stream<asio::ip::tcp::socket&>> tls_;
    response_limits limits_;
    std::string header_;
    boost::beast::flat_buffer received_;
    std::optional<parser> parser_;
};

} // namespace breakwater::detail
