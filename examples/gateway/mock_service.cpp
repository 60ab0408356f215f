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

} // namespace shop
