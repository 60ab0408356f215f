#include "connection.hpp"

#include "support/tls_handshake.hpp"

#include <breakwater/gather.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/read.hpp>

namespace breakwater::detail {
namespace {

using asio::ip::tcp;

// A request of this size fits in a socket's buffer, so writing it never waits for the server to read.
constexpr std::size_t small_request = 16 * std::size_t{1024};

constexpr auto without_throwing = asio::as_tuple(asio::use_awaitable);

} // namespace

http_connection::http_connection(const asio::any_io_executor& executor, response_limits limits)
    : context_(&asio::query(executor, asio::execution::context)), socket_(executor), limits_(limits)
{
    received_.reserve(small_request);
}

asio::awaitable<void> http_connection::open(const tcp::endpoint& address, const base_url& url,
                                            asio::ssl::context* tls)
{
    co_await socket_.async_connect(address, asio::use_awaitable);
    socket_.set_option(tcp::no_delay(true));
    socket_.non_blocking(true);
    if (tls)
        co_await shake_hands(tls_.emplace(socket_, *tls), url.host, verification::certificate_and_name);
}

asio::awaitable<error_code> http_connection::exchange(const http::request& message)
{
    parser_.reset();
    error_code error;
    if (header_.size() + message.body().size() > small_request) {
        error = co_await upload(message);
    } else {
        error = std::get<0>(co_await write(message.body()));
        if (!error)
            error = co_await read_response(message);
    }
    if (error || !parser_->keep_alive() || !message.keep_alive() || parser_->get().result_int() < 200 ||
        received_.size() != 0)
        close();
    co_return error;
}

// A server may answer before it has read a large request, and then read no more.
asio::awaitable<error_code> http_connection::upload(const http::request& message)
{
    bool is_all_sent = false;
    const auto send = [&]() -> asio::awaitable<void> {
        const auto written = co_await write(message.body());
        is_all_sent = !std::get<0>(written);
    };
    const auto receive = [&]() -> asio::awaitable<error_code> {
        const error_code error = co_await read_response(message);
        if (!is_all_sent)
            close();
        co_return error;
    };
    const auto both = co_await gather(send(), receive());
    co_return std::get<1>(both) ? error_code() : std::get<1>(both).error();
}

http_connection::transfer http_connection::write(const std::string& body)
{
    const std::array parts{asio::buffer(std::as_const(header_)), asio::buffer(body)};
    return tls_ ? asio::async_write(*tls_, parts, without_throwing)
                : asio::async_write(socket_, parts, without_throwing);
}

asio::awaitable<error_code> http_connection::read_response(const http::request& message)
{
    namespace beast_http = boost::beast::http;
    const bool is_for_head = message.method() == beast_http::verb::head;
    for (;;) {
        parser_.emplace();
        parser_->header_limit(limits_.header);
        parser_->body_limit(is_for_head ? std::numeric_limits<std::uint64_t>::max() : limits_.body);
        parser_->skip(is_for_head);
        transfer reading = tls_ ? beast_http::async_read(*tls_, received_, *parser_, without_throwing)
                                : beast_http::async_read(socket_, received_, *parser_, without_throwing);
        const error_code error = std::get<0>(co_await std::move(reading));
        // A 1xx comes before the real response, but after 101 the connection no longer speaks HTTP.
        if (const unsigned status = parser_->get().result_int(); error || status >= 200 || status == 101)
            co_return error;
    }
}

bool http_connection::looks_expired() const noexcept
{
    return !parser_ || !parser_->got_some() || (parser_->is_done() && parser_->get().result_int() == 408);
}

bool http_connection::is_quiet() noexcept
{
    char byte = 0;
    error_code found;
    socket_.receive(asio::buffer(&byte, 1), tcp::socket::message_peek, found);
    return found == asio::error::would_block;
}

void http_connection::close() noexcept
{
    error_code ignored;
    std::ignore = socket_.close(ignored);
}

} // namespace breakwater::detail
