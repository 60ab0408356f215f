#pragma once

// For a gRPC server. Link `breakwater-grpc`.

#include <breakwater/detail/explained_call.hpp>
#include <breakwater/server_options.hpp>

#include <grpcpp/server_context.h>

namespace breakwater::grpc {

/// An incoming call's deadline, and its priority if `server` trusts its headers. Junk is ignored.
call_options options_from(const executor_arg& executor, const ::grpc::ServerContextBase& context,
                          const server_options& server = {});

/// The status that tells a caller of an ending. Adds trailers that say whether and when to try again.
::grpc::Status status_for(const failure& why, ::grpc::ServerContextBase& context);

} // namespace breakwater::grpc

namespace breakwater::detail {
asio::awaitable<::grpc::Status> respond(asio::awaitable<explained<::grpc::Status>> call,
                                        ::grpc::ServerContextBase& context);
}

namespace breakwater::grpc {

/// Calls `handler` through `guard`, and gives a status however the call ends. A failing status also says
/// whether a call inside the handler has used up its retries.
template <class Result, repeats Repeats, detail::handler_of<::grpc::Status, Result> Handler>
[[nodiscard]] asio::awaitable<::grpc::Status> serve(const policy<Result, Repeats>& guard,
                                                    ::grpc::ServerContextBase& context, Handler&& handler,
                                                    const call_options& options = {})
{
    return detail::respond(
        detail::explain_call<::grpc::Status>(guard, std::forward<Handler>(handler), options), context);
}

} // namespace breakwater::grpc
