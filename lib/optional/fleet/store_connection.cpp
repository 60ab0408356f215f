#include "store_connection.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <boost/redis/error.hpp>
#include <boost/redis/resp3/parser.hpp>

namespace breakwater::detail {
namespace {

using boost::system::system_error;

constexpr std::size_t largest_reply = std::size_t{64} << 20U;

} // namespace

store_error::store_error(const std::string& text)
    : system_error(redis::error::resp3_simple_error), text_(text)
{
}

asio::awaitable<void> store_connection::connect(const redis::address& server, std::size_t rotation)
{
    asio::ip::tcp::resolver resolver(socket_.get_executor());
    const auto found = co_await resolver.async_resolve(server.host, server.port, asio::use_awaitable);
    const std::vector<asio::ip::tcp::endpoint> addresses(found.begin(), found.end());
    boost::system::error_code error = asio::error::operation_aborted;
    for (std::size_t i = 0; error && !is_closed_ && i < addresses.size(); ++i) {
        socket_.close();
        const socket::endpoint_type address = addresses[(i + rotation) % addresses.size()];
        const auto ended = co_await socket_.async_connect(address, asio::as_tuple(asio::use_awaitable));
        error = std::get<0>(ended);
    }
    if (error)
        throw system_error(error);
    socket_.set_option(asio::ip::tcp::no_delay(true));
}

asio::awaitable<void> store_connection::connect_to_path(const std::string& unix_socket)
{
    const socket::endpoint_type address = asio::local::stream_protocol::endpoint(unix_socket);
    co_await socket_.async_connect(address, asio::use_awaitable);
}

asio::awaitable<void> store_connection::secure(asio::ssl::context context, const std::string& host,
                                               verification checks)
{
    return shake_hands(tls_.emplace(socket_, tls_context_.emplace(std::move(context))), host, checks);
}

asio::awaitable<std::vector<store_reply>> store_connection::exchange(const redis::request& request)
{
    const auto bytes = asio::buffer(request.payload());
    auto writing = tls_ ? asio::async_write(*tls_, bytes, asio::use_awaitable)
                        : asio::async_write(socket_, bytes, asio::use_awaitable);
    co_await std::move(writing);
    std::vector<store_reply> replies;
    while (replies.size() < request.get_expected_responses()) {
        store_reply next = co_await read_reply();
        if (const auto type = next.front().data_type;
            type == redis::resp3::type::simple_error || type == redis::resp3::type::blob_error)
            throw store_error(next.front().value);
        if (next.front().data_type != redis::resp3::type::push)
            replies.push_back(std::move(next));
    }
    received_.erase(0, std::exchange(parsed_, 0));
    co_return replies;
}

asio::awaitable<store_reply> store_connection::read_reply()
{
    store_reply reply;
    redis::resp3::parser parser;
    while (!parser.done()) {
        boost::system::error_code error;
        const auto node = parser.consume(std::string_view(received_).substr(parsed_), error);
        if (error)
            throw system_error(error);
        if (node) {
            reply.push_back({node->data_type, node->aggregate_size, node->depth, std::string(node->value)});
            continue;
        }
        if (received_.size() >= largest_reply)
            throw system_error(asio::error::message_size);
        const auto buffer = asio::dynamic_buffer(received_);
        auto reading =
            tls_ ? asio::async_read(*tls_, buffer, asio::transfer_at_least(1), asio::use_awaitable)
                 : asio::async_read(socket_, buffer, asio::transfer_at_least(1), asio::use_awaitable);
        co_await std::move(reading);
    }
    parsed_ += parser.get_consumed();
    co_return reply;
}

void store_connection::close() noexcept
{
    is_closed_ = true;
    boost::system::error_code ignored;
    std::ignore = socket_.close(ignored);
}

} // namespace breakwater::detail
