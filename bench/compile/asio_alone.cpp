#include <boost/asio.hpp>

namespace asio = boost::asio;

asio::awaitable<int> ask(asio::ip::tcp::socket& socket)
{
    int value = 0;
    co_await asio::async_read(socket, asio::buffer(&value, sizeof value), asio::use_awaitable);
    co_return value;
}

void start(asio::ip::tcp::socket& socket)
{
    asio::co_spawn(socket.get_executor(), ask(socket), asio::detached);
}
