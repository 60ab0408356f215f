#include "ask.hpp"

#include <breakwater/breakwater.hpp>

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
