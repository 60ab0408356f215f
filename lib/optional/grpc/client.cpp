#include "metadata.hpp"

#include <breakwater/call_options.hpp>
#include <breakwater/grpc_client.hpp>

#include <grpcpp/create_channel.h>

namespace breakwater {

std::shared_ptr<::grpc::Channel>
grpc::make_channel(const std::string& target, const std::shared_ptr<::grpc::ChannelCredentials>& credentials,
                   ::grpc::ChannelArguments arguments)
{
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    // By default it would wait for up to two minutes, and fail every call meanwhile.
    arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
    arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
    return ::grpc::CreateCustomChannel(target, credentials, arguments);
}

void detail::grpc_attempt::pass_on(const attempt& current, const asio::any_io_executor& executor)
{
    using std::chrono::system_clock;
    constexpr std::chrono::years longest(1);
    if (current.deadline != never) {
        const duration left = std::min<duration>(current.deadline - now(executor), longest);
        context.set_deadline(std::min(context.deadline(),
                                      system_clock::now() + std::chrono::ceil<system_clock::duration>(left)));
    }
    if (current.number > 1)
        context.AddMetadata(earlier_attempts_header, std::to_string(current.number - 1));
    if (current.priority != priority::normal)
        context.AddMetadata(priority_header, std::string(to_string(current.priority)));
    if (current.trace)
        for (const auto& [name, value] : headers_of(*current.trace))
            if (!value.empty())
                context.AddMetadata(name, std::string(value));
}

grpc::reply_status detail::grpc_attempt::conclude(::grpc::Status status) const
{
    grpc::reply_status ended{std::move(status)};
    if (ended.status.ok())
        return ended;
    ended.advice = grpc::advice_for(ended.status.error_code());
    const auto& trailers = context.GetServerTrailingMetadata();
    if (const auto pushback = find_metadata(trailers, pushback_header)) {
        // A negative or unreadable pushback means "do not retry".
        const auto milliseconds = parse_count(*pushback);
        if (milliseconds)
            ended.pushback = std::chrono::milliseconds(*milliseconds);
        if (!milliseconds || ended.status.error_code() == ::grpc::StatusCode::RESOURCE_EXHAUSTED)
            ended.advice = milliseconds ? retry_advice::none : retry_advice::do_not_retry;
    }
    if (ended.advice == retry_advice::none && find_metadata(trailers, http::overloaded_header))
        ended.advice = retry_advice::try_elsewhere;
    return ended;
}

} // namespace breakwater
