#include "destination.hpp"

#include <boost/asio/this_coro.hpp>
#include <boost/beast/http/error.hpp>

namespace breakwater::detail {
namespace {

constexpr std::int64_t most_waiting_for_connections = 10'000;

[[noreturn]] void throw_failure(const error_code& code)
{
    namespace beast_http = boost::beast::http;
    if (code != beast_http::error::header_limit && code != beast_http::error::body_limit)
        throw boost::system::system_error(code);
    // The service is well, and another attempt would get the same response.
    failure too_large;
    too_large.code = code;
    too_large.is_permanent = true;
    throw error(too_large);
}

} // namespace

destination::destination(const asio::any_io_executor& executor, base_url url,
                         const asio::ip::address& address, connection_rules rules)
    : url_(std::move(url)),
      address_(address, url_.port),
      rules_(std::move(rules)),
      in_use_(executor, {.max_concurrent = rules_.max_connections,
                         .max_queued = most_waiting_for_connections,
                         .name = "connections"}),
      idle_(std::make_shared<connection_pool>(rules_.home, rules_.idle_timeout))
{
}

asio::awaitable<http::response> destination::send(http_attempt sending)
{
    auto with_permit = [self = shared_from_this(), sending = std::move(sending)] {
        return self->exchange(sending);
    };
    return in_use_(with_permit);
}

asio::awaitable<http::response> destination::exchange(const http_attempt& sending)
{
    const asio::any_io_executor executor = co_await asio::this_coro::executor;
    asio::execution_context& context = asio::query(executor, asio::execution::context);
    for (connection_pool::held used = idle_->take(context, !sending.current.repeatable);; used.reset()) {
        const bool is_new = !used;
        if (is_new) {
            idle_->make_room(context, rules_.max_connections - in_use_.running());
            used = std::make_unique<http_connection>(executor, rules_.limits);
            co_await used->open(address_, url_, url_.uses_tls ? rules_.tls.get() : nullptr);
        }
        sending.request->write_header(used->header(), url_, sending.current, now(executor));
        sending.current.unsent.clear();
        sending.also_unsent.clear();
        const error_code failed = co_await used->exchange(sending.request->message());

        // The server may have closed an idle connection just as we wrote to it. That is no fault of the
        // service.
        if (!is_new && sending.current.repeatable && failed != asio::error::operation_aborted &&
            used->looks_expired())
            continue;
        if (failed)
            throw_failure(failed);
        http::response reply = used->take_response();
        if (used->is_reusable())
            idle_->give_back(std::move(used));
        co_return reply;
    }
}

} // namespace breakwater::detail
