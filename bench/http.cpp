// Keep-alive Beast requests over loopback, with client and server on one thread.

#include "harness.hpp"

#include <breakwater/http.hpp>

#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <algorithm>
#include <vector>

namespace bench {
namespace {

namespace http = boost::beast::http;
using asio::ip::tcp;
using response = http::response<http::string_body>;

awaitable<void> serve(tcp::socket peer)
{
    boost::beast::flat_buffer buffer;
    response reply(http::status::ok, 11, "hello");
    reply.prepare_payload();
    for (;;) {
        http::request<http::string_body> request;
        co_await http::async_read(peer, buffer, request, asio::use_awaitable);
        co_await http::async_write(peer, reply, asio::use_awaitable);
    }
}

// The cost is far below the drift of a shared machine, so short runs with and without alternate.
awaitable<void> compare(benchmark::State& state, tcp::socket socket)
{
    constexpr int run_length = 50;
    boost::beast::flat_buffer buffer;
    const http::request<http::string_body> request(http::verb::get, "/", 11);
    const auto get = [&]() -> awaitable<response> {
        co_await http::async_write(socket, request, asio::use_awaitable);
        response reply;
        co_await http::async_read(socket, buffer, reply, asio::use_awaitable);
        co_return reply;
    };
    const auto guard = five<response>(socket.get_executor());
    std::vector<double> bare;
    std::vector<double> lost;
    while (state.KeepRunning()) {
        const auto began = bw::clock_type::now();
        for (int i = 0; i < run_length; ++i)
            co_await get();
        const auto between = bw::clock_type::now();
        for (int i = 0; i < run_length; ++i)
            co_await guard(get);
        const std::chrono::duration<double, std::nano> without = between - began;
        bare.push_back(without.count() / run_length);
        lost.push_back(100 * (1 - (without / (bw::clock_type::now() - between))));
    }
    for (auto* each : {&bare, &lost})
        std::ranges::sort(*each);
    state.counters["ns"] = bare[bare.size() / 2];
    state.counters["percent"] = lost[lost.size() / 2];
}

} // namespace

void register_http()
{
    benchmark::RegisterBenchmark("http",
                                 [](benchmark::State& state) {
                                     place home(venue::serial);
                                     tcp::acceptor acceptor(
                                         home.context, tcp::endpoint(asio::ip::address_v4::loopback(), 0));
                                     tcp::socket client(home.context);
                                     client.connect(acceptor.local_endpoint());
                                     asio::co_spawn(home.context, serve(acceptor.accept()), asio::detached);
                                     home.run(compare(state, std::move(client)));
                                 })
        ->Iterations(1500)
        ->Repetitions(1);
}

} // namespace bench
