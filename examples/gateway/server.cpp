#include "server.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>

#include <utility>

namespace shop {

using asio::use_awaitable;

response json_response(http::status status, std::string body)
{
    response reply(status, 11, std::move(body));
    reply.set(http::field::content_type, "application/json");
    reply.prepare_payload();
    return reply;
}

server::server(const asio::any_io_executor& executor, handler answer, unsigned short port)
    : acceptor_(executor), address_(asio::ip::address_v4::loopback(), port), answer_(std::move(answer))
{
    open();
}

void server::open()
{
    if (acceptor_.is_open())
        return;
    acceptor_ = tcp::acceptor(acceptor_.get_executor(), address_);
    acceptor_.non_blocking(true);
    address_ = acceptor_.local_endpoint();
    asio::co_spawn(acceptor_.get_executor(), accept(), asio::detached);
}

void server::close()
{
    acceptor_.close();
    for (tcp::socket& each : peers_)
        each.close();
}

asio::awaitable<void> server::accept()
{
    asio::steady_timer pause(acceptor_.get_executor());
    while (acceptor_.is_open()) {
        auto accepted = co_await acceptor_.async_accept(asio::as_tuple(use_awaitable));
        auto& [error, peer] = accepted;
        if (error == asio::error::operation_aborted)
            break;
        if (error) {
            // Out of descriptors, most likely. Some will come back.
            pause.expires_after(std::chrono::milliseconds(10));
            co_await pause.async_wait(use_awaitable);
        }
        // [accept_all]
        // Take every connection that waits. A backlog in the kernel is one that no policy can see.
        for (; !error; peer = acceptor_.accept(error))
            start_conversation(std::move(peer));
        // [accept_all]
    }
}

void server::start_conversation(tcp::socket peer)
{
    const auto added = peers_.insert(peers_.end(), std::move(peer));
    asio::co_spawn(acceptor_.get_executor(), converse(*added),
                   [this, added](const std::exception_ptr& /*any*/) { peers_.erase(added); });
}

// Ends, by an exception, when the peer hangs up.
asio::awaitable<void> server::converse(tcp::socket& peer)
{
    peer.set_option(tcp::no_delay(true));
    boost::beast::flat_buffer buffer;
    for (bool keep_alive = true; keep_alive;) {
        request question;
        co_await http::async_read(peer, buffer, question, use_awaitable);
        keep_alive = question.keep_alive();
        response reply = co_await answer_(std::move(question));
        keep_alive = keep_alive && reply.keep_alive();
        reply.keep_alive(keep_alive);
        co_await http::async_write(peer, reply, use_awaitable);
    }
}

} // namespace shop
