#include "unruly_server.hpp"

#include "support/certificate.hpp"

#include <boost/asio/read_until.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

#include <string_view>

namespace {

using asio::use_awaitable;
using asio::ip::tcp;
using tls_stream = asio::ssl::stream<tcp::socket&>;

/// Gives `server` a new self-signed certificate, and makes `client` insist on it.
void certify(asio::ssl::context& server, asio::ssl::context& client)
{
    const certificate made;
    server.use_certificate_chain(asio::buffer(made.public_part));
    server.use_private_key(asio::buffer(made.private_key), asio::ssl::context::pem);
    client.add_certificate_authority(asio::buffer(made.public_part));
    client.set_verify_mode(asio::ssl::verify_peer);
}

template <class Stream>
awaitable<std::size_t> send(Stream& stream, std::string_view text)
{
    return asio::async_write(stream, asio::buffer(text), use_awaitable);
}

template <class Stream>
awaitable<void> await_hang_up(Stream& stream)
{
    for (std::array<char, 512> ignored{};;)
        co_await stream.async_read_some(asio::buffer(ignored), use_awaitable);
}

/// Reads the header of a request, and nothing of a large body.
template <class Stream>
awaitable<void> hear(Stream& stream, std::vector<std::string>& requests)
{
    std::string request;
    const std::size_t size =
        co_await asio::async_read_until(stream, asio::dynamic_buffer(request), "\r\n\r\n", use_awaitable);
    requests.push_back(request.substr(0, size));
}

std::string first_answer(conduct how)
{
    std::string good = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello";
    switch (how) {
    case conduct::never_answer:
        return "";
    case conduct::reset_mid_body:
    case conduct::drip:
        return "HTTP/1.1 200 OK\r\nContent-Length: 5000\r\n\r\nhe";
    case conduct::send_hints_first:
        return "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + good;
    case conduct::send_too_much:
        return good + "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nstray";
    case conduct::end_body_by_closing:
        return "HTTP/1.1 200 OK\r\n\r\nhello";
    case conduct::refuse_upload_unread:
        return "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n";
    default:
        return good;
    }
}

template <class Stream>
awaitable<void> misbehave(Stream& stream, conduct how, std::vector<std::string>& requests)
{
    using enum conduct;
    const std::string reply = first_answer(how);
    do {
        co_await hear(stream, requests);
        co_await send(stream, reply);
    } while (how == answer || how == send_hints_first || how == send_too_much || how == never_answer);

    for (int sent = 2; how == drip && sent < 5000; ++sent) {
        co_await pause_for(5ms);
        co_await send(stream, "l");
    }
    if (how == close_when_asked_again || how == send_408_when_asked_again)
        co_await hear(stream, requests);
    if (how == send_408_when_asked_again)
        co_await send(stream,
                      "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
    if (how == refuse_upload_unread)
        co_await pause_for(1s);
    if constexpr (std::is_same_v<Stream, tls_stream>)
        if (how == end_body_by_closing)
            co_await stream.async_shutdown(use_awaitable);
}

template <class Stream>
awaitable<std::string> exchange(Stream& stream)
{
    namespace http = boost::beast::http;
    co_await send(stream, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
    boost::beast::flat_buffer buffer;
    http::response<http::string_body> reply;
    co_await http::async_read(stream, buffer, reply, use_awaitable);
    co_return reply.body();
}

} // namespace

unruly_server::unruly_server(asio::io_context& context, bool uses_tls, std::function<conduct(int)> choose)
    : acceptor_(context, tcp::endpoint(asio::ip::address_v4::loopback(), 0)),
      address_(acceptor_.local_endpoint()),
      uses_tls_(uses_tls),
      choose_(std::move(choose))
{
    certify(server_tls_, *client_tls_);
    asio::co_spawn(context, accept(), [](const std::exception_ptr& /*closed*/) {});
}

awaitable<void> unruly_server::accept()
{
    for (;;) {
        tcp::socket peer = co_await acceptor_.async_accept(use_awaitable);
        ++open_;
        asio::co_spawn(acceptor_.get_executor(), serve(std::move(peer), choose_(++accepted_)),
                       [this](const std::exception_ptr& /*hung_up*/) { --open_; });
    }
}

awaitable<void> unruly_server::serve(tcp::socket peer, conduct how)
{
    // Closing sends a reset, which also leaves no port in TIME_WAIT.
    peer.set_option(
        tcp::socket::linger(how != conduct::end_body_by_closing && how != conduct::close_when_idle, 0));
    if (how == conduct::never_handshake) {
        co_await await_hang_up(peer);
    } else if (uses_tls_) {
        tls_stream stream(peer, server_tls_);
        co_await stream.async_handshake(tls_stream::server, use_awaitable);
        co_await misbehave(stream, how, requests);
    } else {
        co_await misbehave(peer, how, requests);
    }
    peer.close();
}

awaitable<std::string> unruly_server::get()
{
    tcp::socket socket(co_await asio::this_coro::executor);
    co_await socket.async_connect(address_, use_awaitable);
    if (!uses_tls_)
        co_return co_await exchange(socket);
    tls_stream stream(socket, *client_tls_);
    co_await stream.async_handshake(tls_stream::client, use_awaitable);
    co_return co_await exchange(stream);
}
