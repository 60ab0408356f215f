#include "metadata.hpp"

#include <breakwater/cache.hpp>
#include <breakwater/grpc_server.hpp>

namespace breakwater {
namespace {

::grpc::StatusCode status_code_for(const failure& why)
{
    if (why.code == errc::timed_out)
        return ::grpc::StatusCode::DEADLINE_EXCEEDED;
    if (why.code == errc::rate_limited)
        return ::grpc::StatusCode::RESOURCE_EXHAUSTED;
    return why.kind == ending::cancellation || is_outage(why) ? ::grpc::StatusCode::UNAVAILABLE
                                                              : ::grpc::StatusCode::INTERNAL;
}

void add_trailers(::grpc::ServerContextBase& context, const failure& why)
{
    if (why.retries_used_up)
        context.AddTrailingMetadata(detail::pushback_header, "-1");
    else if (why.retry_after)
        context.AddTrailingMetadata(
            detail::pushback_header,
            std::to_string(std::chrono::ceil<std::chrono::milliseconds>(*why.retry_after).count()));
    if (why.code == errc::overloaded || why.code == errc::draining)
        context.AddTrailingMetadata(http::overloaded_header, "true");
}

} // namespace

call_options grpc::options_from(const executor_arg& executor, const ::grpc::ServerContextBase& context,
                                const server_options& server)
{
    using std::chrono::system_clock;
    call_options options;
    if (context.deadline() != system_clock::time_point::max())
        options.deadline = later(
            now(executor), std::max(time_span(context.deadline() - system_clock::now()).get(), duration()));
    const auto rank = detail::parse_priority(
        detail::find_metadata(context.client_metadata(), detail::priority_header).value_or(""));
    if (rank && server.trust_headers)
        options.priority = *rank;
    if (server.trust_headers)
        options.trace = detail::parse_trace([&](const char* name) {
            return detail::find_metadata(context.client_metadata(), name).value_or("");
        });
    return options;
}

::grpc::Status grpc::status_for(const failure& why, ::grpc::ServerContextBase& context)
{
    add_trailers(context, why);
    // Only the code's own words, since an exception's may say more than a caller should know.
    return {status_code_for(why), why.code.message()};
}

asio::awaitable<::grpc::Status> detail::respond(asio::awaitable<explained<::grpc::Status>> call,
                                                ::grpc::ServerContextBase& context)
{
    const explained<::grpc::Status> ended = co_await std::move(call);
    if (!ended.value)
        co_return grpc::status_for(ended.why.value(), context);
    if (ended.why)
        add_trailers(context, *ended.why);
    co_return *ended.value;
}

} // namespace breakwater
