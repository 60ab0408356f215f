#include "mock_service.hpp"

#include <boost/asio/use_awaitable.hpp>

#include <utility>

namespace shop {

mock_service::mock_service(const asio::any_io_executor& executor, std::string body)
    : body_(std::move(body)),
      hang_(executor, asio::steady_timer::time_point::max()),
      server_(executor, [this](const request& /*any*/) { return answer(); })
{
}

void mock_service::set(fault now)
{
    fault_ = now;
    hang_.cancel();
    if (now == fault::refuse)
        server_.close();
    else
        server_.open();
}

asio::awaitable<response> mock_service::answer()
{
    ++requests_;
    if (fault_ == fault::hang)
        co_await hang_.async_wait(asio::use_awaitable);
    if (fault_ == fault::error)
        co_return json_response(http::status::internal_server_error, "{}");
    co_return json_response(http::status::ok, body_);
}

services::services(const asio::any_io_executor& executor)
    : price(executor, "19.99"),
      reviews(executor, R"(["good"])"),
      stock{{{executor, "42"}, {executor, "42"}, {executor, "42"}}}
{
}

void services::set_stock(fault now, std::size_t replicas)
{
    for (std::size_t i = 0; i < stock.size(); ++i)
        stock[i].set(i < replicas ? now : fault::none);
}

std::vector<std::string> services::stock_urls() const
{
    return {stock[0].url(), stock[1].url(), stock[2].url()};
}

int services::stock_requests() const noexcept
{
    return stock[0].requests() + stock[1].requests() + stock[2].requests();
}

void services::stop()
{
    price.set(fault::refuse);
    reviews.set(fault::refuse);
    set_stock(fault::refuse, stock.size());
}

} // namespace shop
