#include "support/call_headers.hpp"

#include <breakwater/cache.hpp>
#include <breakwater/http_server.hpp>

namespace breakwater {
namespace {

using boost::beast::http::status;

status status_for(const failure& why)
{
    if (why.code == errc::timed_out)
        return status::gateway_timeout;
    if (why.code == errc::rate_limited)
        return status::too_many_requests;
    if (why.kind == ending::rejection || why.kind == ending::cancellation)
        return status::service_unavailable;
    return is_outage(why) ? status::bad_gateway : status::internal_server_error;
}

void add_advice(http::response& reply, const failure& why)
{
    if (why.retries_used_up)
        reply.set(http::retries_used_up_header, "true");
    if (why.code == errc::overloaded || why.code == errc::draining)
        reply.set(http::overloaded_header, "true");
}

} // namespace

call_options http::options_from(const executor_arg& executor, const boost::beast::http::fields& headers,
                                const server_options& server)
{
    call_options options;
    if (!server.trust_headers)
        return options;
    // To Envoy, zero means no limit.
    if (const auto left = detail::parse_count(headers[detail::time_left_header]); left && *left != 0)
        options.deadline = now(executor) + std::chrono::milliseconds(*left);
    if (const auto rank = detail::parse_priority(headers[detail::priority_header]))
        options.priority = *rank;
    options.trace = detail::parse_trace([&](const char* name) { return headers[name]; });
    return options;
}

http::response http::response_for(const failure& why)
{
    response reply(status_for(why), 11);
    if (why.retry_after)
        reply.set(boost::beast::http::field::retry_after,
                  std::to_string(std::max<std::int64_t>(
                      std::chrono::ceil<std::chrono::seconds>(*why.retry_after).count(), 1)));
    reply.keep_alive(why.code != errc::draining);
    add_advice(reply, why);
    reply.content_length(0);
    return reply;
}

asio::awaitable<http::response> detail::respond(asio::awaitable<explained<http::response>> call)
{
    explained<http::response> ended = co_await std::move(call);
    if (!ended.value)
        co_return http::response_for(ended.why.value());
    if (ended.why) {
        // The handler may have passed on another service's response, whose overload is not ours.
        ended.value->erase(http::overloaded_header);
        add_advice(*ended.value, *ended.why);
    }
    co_return std::move(*ended.value);
}

} // namespace breakwater
