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

constexpr bool is_rehearsal = false;

/// Makes 17 calls, and gives the number that succeeded.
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

    // [timeout]
    const bw::timeout limit{ex, 500ms};
    total += co_await limit(get_stock);
    // [timeout]

    // [retry]
    const bw::retry retry{ex, {.max_attempts = 3, .backoff = bw::exponential_backoff{.initial = 100ms}}};
    total += co_await retry(get_stock);
    // [retry]

    // [bulkhead]
    const bw::bulkhead seats{ex, {.max_concurrent = 32, .max_queued = 64, .max_wait = 1s}};
    total += co_await seats(get_stock);
    // [bulkhead]

    // [rate_limiter]
    const bw::rate_limiter pace{ex, {.limit = 100, .per = 1s, .burst = 10}};
    total += co_await pace(get_stock, {.cost = 2});
    // [rate_limiter]

    // [hedge]
    const bw::hedge hedge{ex, {.after = 50ms, .quantile = 0.95}};
    total += co_await hedge(get_stock);
    // [hedge]

    // [fallback]
    const bw::fallback spare{[](const bw::failure& why) { return why.code == bw::errc::timed_out ? 0 : -1; }};
    total += co_await spare(get_stock);
    // [fallback]

    // [cache]
    const bw::cache<int> recent{ex, {.fresh_for = 5s}};
    total += co_await recent(get_stock, {.key = "product 42"});
    // [cache]

    // [keyed]
    const bw::keyed per_host{[ex](std::string_view /*host*/) { return bw::circuit_breaker{ex}; }};
    total += co_await per_host(get_stock, {.key = "example.com"});
    // [keyed]

    // [chaos]
    const bw::chaos faults{ex, {.fault_rate = 0.1, .delay_rate = 0.2, .delay = 2s}};
    faults.enable(is_rehearsal);
    total += co_await faults(get_stock);
    // [chaos]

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
    return succeeded.get() == 17 ? 0 : 1;
}
