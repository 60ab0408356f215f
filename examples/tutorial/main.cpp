#include "stock.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>

#include <iostream>

asio::awaitable<void> show_stock(bw::http::client stock)
{
    for (int i = 0; i < 5; ++i) {
        const bw::http::response reply = co_await stock.get("/pears");
        std::cout << reply.body() << '\n';
    }
}

int main(int argc, char** argv)
{
    asio::io_context context(1);              // 1 says that one thread runs it, which makes calls cheaper
    const bw::balancer replicas{context, {}}; // the client fills it in
    const bw::http::client stock{context,
                                 "stock",
                                 std::vector<std::string>(argv + 1, argv + argc),
                                 {.pipeline = guard_stock(context.get_executor(), replicas)}};
    auto shown = asio::co_spawn(context, show_stock(stock), asio::use_future);
    context.run();
    shown.get();
}
