#pragma once

#include <boost/asio.hpp>

namespace asio = boost::asio;

inline asio::awaitable<int> ask(asio::ip::tcp::socket& socket)
{
    int value = 0;
    co_await asio::async_read(socket, asio::buffer(&value, sizeof value), asio::use_awaitable);
    co_return value;
}
