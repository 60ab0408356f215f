// Each policy and each way of calling one, as the manual shows them.

#include <breakwater/breakwater.hpp>
#include <breakwater/http.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/beast/http/empty_body.hpp>

#include <iostream>

namespace asio = boost::asio;
namespace bw = breakwater;
namespace http = boost::beast::http;
using namespace std::chrono_literals;

namespace {

asio::awaitable<int> get_stock()
{
    co_return 1;
}

asio::awaitable<http::response<http::empty_body>> send(const http::request<http::empty_body>& /*request*/)
{
    co_return http::response<http::empty_body>(http::status::ok, 11);
}

/// Makes ten calls, and gives the number that succeeded.
asio::awaitable<int> tour(asio::any_io_executor ex)
{
    // [breaker]
    const bw::circuit_breaker breaker{
        ex,
        {.trip = bw::consecutive_failures{5} | bw::failure_rate{.threshold = 0.5, .window = 30s},
         .open_for = 10s,
         .trial_calls = 3}};
    breaker.on_state_change(
        [](const bw::state_change& change) { std::cout << to_string(change.to) << '\n'; });
    int total = co_await breaker(get_stock);
    // [breaker]

    // [policies]
    const bw::timeout limit{ex, 500ms};
    const bw::retry retry{ex, {.max_attempts = 3, .backoff = bw::exponential_backoff{.initial = 100ms}}};
    const bw::bulkhead seats{ex, {.max_concurrent = 32, .max_queued = 64, .max_wait = 1s}};
    const bw::rate_limiter pace{ex, {.limit = 100, .per = 1s, .burst = 10}};
    const bw::hedge hedge{ex, {.after = 50ms, .quantile = 0.95}};
    const bw::fallback spare{[](const bw::failure& why) { return why.retry_after ? 0 : -1; }};
    // [policies]

    // [keys]
    const bw::cache<int> recent{ex, {.fresh_for = 5s}};
    const bw::keyed per_host{[ex](std::string_view /*host*/) { return bw::circuit_breaker{ex}; }};
    total += co_await recent(get_stock, {.key = "product 42"});
    total += co_await per_host(get_stock, {.key = "example.com"});
    // [keys]

    // [compose]
    const auto stacked =
        bw::pipeline_builder{ex, "stock"}.fallback(spare).retry(retry).timeout(limit).build();
    total += co_await stacked(get_stock);
    total += co_await spare(retry([&] { return limit(get_stock); })); // the same, by hand

    const auto standard = bw::standard_pipeline(ex, "stock");
    std::cout << to_string(standard.describe());
    total += co_await standard(get_stock, {.deadline = bw::now(ex) + 200ms, .repeatable = false});

    const auto both = co_await bw::gather(hedge(get_stock), seats(pace(get_stock)));
    // [compose]
    total += std::get<0>(both).value() + std::get<1>(both).value();

    asio::steady_timer timer(ex, 1ms);
    // [deferred]
    co_await limit(timer.async_wait(asio::deferred));
    // [deferred]
    ++total;

    const http::request<http::empty_body> request(http::verb::post, "/orders", 11);
    // [http]
    const auto response = co_await standard([&] { return send(request); }, bw::http::options_for(request));
    // [http]
    co_return total + (response.result() == http::status::ok ? 1 : 0);
}

} // namespace

int main()
{
    asio::io_context context(1);
    auto succeeded = asio::co_spawn(context, tour(context.get_executor()), asio::use_future);
    context.run();
    return succeeded.get() == 10 ? 0 : 1;
}
