#include "traffic.hpp"

#include <breakwater/pipeline_builder.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <algorithm>

namespace shop {

using namespace std::chrono_literals;

void tally::add(const tally& more)
{
    answered += more.answered;
    degraded += more.degraded;
    failed += more.failed;
    latencies.insert(latencies.end(), more.latencies.begin(), more.latencies.end());
}

double tally::p99_ms() const
{
    if (latencies.empty())
        return 0;
    auto sorted = latencies;
    std::ranges::sort(sorted);
    return std::chrono::duration<double, std::milli>(sorted[sorted.size() * 99 / 100]).count();
}

traffic::traffic(const asio::any_io_executor& executor, const std::string& gateway_url)
    : gateway_(executor, "clients", {gateway_url},
               {.pipeline = breakwater::pipeline_builder{executor}.timeout(1s).build()})
{
}

asio::awaitable<void> traffic::run()
{
    asio::steady_timer pace(co_await asio::this_coro::executor, std::chrono::steady_clock::now());
    for (int product = 1; !is_stopped_; product = (product % 1000) + 1) {
        asio::co_spawn(pace.get_executor(), visit(product), asio::detached);
        pace.expires_at(pace.expiry() + (1000ms / per_second));
        co_await pace.async_wait(asio::use_awaitable);
    }
}

asio::awaitable<void> traffic::visit(int product)
{
    const std::string target = "/product/" + std::to_string(product);
    const auto began = std::chrono::steady_clock::now();
    ++in_flight_;
    const auto reply = co_await gateway_.get(target, breakwater::as_outcome);
    --in_flight_;
    recent_.latencies.push_back(std::chrono::steady_clock::now() - began);
    if (!reply || reply.value().result_int() >= 300) {
        ++recent_.failed;
        co_return;
    }
    ++recent_.answered;
    recent_.degraded += reply.value().result() == http::status::ok ? 0 : 1;
}

} // namespace shop
