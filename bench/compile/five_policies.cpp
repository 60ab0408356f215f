#include <breakwater/breakwater.hpp>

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
    const auto guard = breakwater::pipeline_builder{socket.get_executor()}
                           .fallback(0)
                           .retry()
                           .circuit_breaker()
                           .bulkhead()
                           .timeout(std::chrono::seconds(1))
                           .build();
    asio::co_spawn(socket.get_executor(), guard([&socket] { return ask(socket); }), asio::detached);
}
