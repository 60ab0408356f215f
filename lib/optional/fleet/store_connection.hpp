#pragma once

#include "support/tls_handshake.hpp"

#include <breakwater/options.hpp>

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/redis/config.hpp>
#include <boost/redis/request.hpp>
#include <boost/redis/resp3/node.hpp>

#include <optional>
#include <vector>

namespace breakwater::detail {

namespace redis = boost::redis;

/// One reply, flattened: an aggregate comes before its elements.
using store_reply = std::vector<redis::resp3::node>;

/// An error that the store has answered with.
class store_error : public boost::system::system_error {
public:
    explicit store_error(const std::string& text);
    const char* what() const noexcept override { return text_.what(); }

private:
    std::runtime_error text_; // can be copied without throwing
};

/// One connection to a server. Boost.Redis writes its requests and parses its replies. Its own connection
/// class is not used, because that sends no SNI, hides why a handshake failed, and reconnects differently in
/// each version.
class store_connection {
public:
    explicit store_connection(const asio::any_io_executor& executor) : socket_(executor) {}

    /// `rotation` chooses which of the name's addresses is tried first.
    asio::awaitable<void> connect(const redis::address& server, std::size_t rotation);
    asio::awaitable<void> connect_to_path(const std::string& unix_socket);
    asio::awaitable<void> secure(asio::ssl::context context, const std::string& host, verification checks);

    /// Gives a reply for each command. Throws the first that is an error.
    asio::awaitable<std::vector<store_reply>> exchange(const redis::request& request);

    /// Ends whatever is running, with an error.
    void close() noexcept;

private:
    using socket = asio::generic::stream_protocol::socket;

    asio::awaitable<store_reply> read_reply();

    socket socket_;
    bool is_closed_ = false;
    std::optional<asio::ssl::context> tls_context_;
    std::optional<asio::ssl::stream<socket&>> tls_;
    std::string received_;
    std::size_t parsed_ = 0;
};

} // namespace breakwater::detail
