// A service that answers from another, and passes on its caller's deadline.

#include "gateway/server.hpp"

#include <breakwater/breakwater.hpp>
#include <breakwater/http_client.hpp>
#include <breakwater/http_server.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

#include <iostream>

namespace {

namespace asio = boost::asio;
namespace bw = breakwater;
namespace http = boost::beast::http;
using namespace std::chrono_literals;
using bw::http::request;
using bw::http::response;

asio::awaitable<bool> go_shopping(std::string first_url, std::string second_url)
{
    const auto ex = co_await asio::this_coro::executor;
    // [client]
    const bw::http::client shop{ex, "shop", {first_url, second_url}};

    const response item = co_await shop.get("/item/42");
    std::cout << item.result_int() << ' ' << item.body() << '\n';

    const request order{http::verb::post, "/orders", 11, R"({"item":42})"};
    const auto placed = co_await shop.send(order, {.deadline = bw::now(ex) + 2s}, bw::as_outcome);
    if (!placed)
        std::cout << "no answer: " << placed.error().message() << '\n';
    // [client]
    co_return item.body() == "7" && placed.has_value();
}

// [serve]
asio::awaitable<response> answer(bw::pipeline<> door, bw::http::client stock, request incoming)
{
    const auto ex = co_await asio::this_coro::executor;
    const bw::call_options options = bw::http::options_from(ex, incoming, {.trust_headers = true});
    co_return co_await bw::http::serve(door, [&] { return stock.get("/count"); }, options);
}
// [serve]

asio::awaitable<response> count_stock(request /*any*/)
{
    co_return shop::json_response(http::status::ok, "7");
}

} // namespace

int main()
{
    asio::io_context context{1};
    const auto ex = context.get_executor();
    shop::server warehouse(ex, count_stock);
    const bw::http::client stock{ex, "stock", {warehouse.url()}};
    const auto door = bw::pipeline_builder{ex, "door"}.timeout(5s).build();
    const auto handler = [&](request incoming) { return answer(door, stock, std::move(incoming)); };
    shop::server first(ex, handler);
    shop::server second(ex, handler);

    int status = 1;
    asio::co_spawn(ex, go_shopping(first.url(), second.url()),
                   [&](const std::exception_ptr& thrown, bool is_right) {
                       status = !thrown && is_right ? 0 : 1;
                       for (shop::server* each : {&warehouse, &first, &second})
                           each->close();
                   });
    context.run();
    return status;
}
