#include "ask.hpp"

void start(asio::ip::tcp::socket& socket)
{
    asio::co_spawn(socket.get_executor(), ask(socket), asio::detached);
}
