// A pipeline around a service that is down: it retries, opens its breaker and falls back.

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>

#include <iostream>
#include <stdexcept>

// [headers]
#include <breakwater/breakwater.hpp>

namespace asio = boost::asio;
namespace bw = breakwater;
using namespace std::chrono_literals;
// [headers]

namespace {

asio::awaitable<double> fetch_price(int product)
{
    co_await asio::this_coro::executor;
    throw std::runtime_error("no price for product " + std::to_string(product));
}

asio::awaitable<double> show_price(asio::any_io_executor ex)
{
    // [pipeline]
    auto prices = bw::pipeline_builder{ex, "prices"} // the first listed is outermost
                      .fallback([] { return 9.99; })
                      .timeout(2s)
                      .retry({.max_attempts = 3})
                      .circuit_breaker({.trip = bw::consecutive_failures{5}, .open_for = 10s})
                      .bulkhead({.max_concurrent = 32})
                      .timeout(500ms)
                      .build();

    const double price = co_await prices([] { return fetch_price(42); });
    // [pipeline]
    co_return price;
}

} // namespace

int main()
{
    asio::io_context context(1);
    auto shown = asio::co_spawn(context, show_price(context.get_executor()), asio::use_future);
    context.run();
    const double price = shown.get();
    std::cout << "price: " << price << '\n';
    return price == 9.99 ? 0 : 1;
}
