#pragma once

// For a Beast server. Link `breakwater-http`.

#include <breakwater/detail/explained_call.hpp>
#include <breakwater/http.hpp>
#include <breakwater/server_options.hpp>

namespace breakwater::http {

/// The deadline, the priority and the trace context that a request's headers give, if `server` trusts them.
/// Junk is ignored.
call_options options_from(const executor_arg& executor, const boost::beast::http::fields& headers,
                          const server_options& server = {});

/// The response that tells a caller of an ending: its status, `Retry-After`, and whether to try again.
response response_for(const failure& why);

} // namespace breakwater::http

namespace breakwater::detail {
asio::awaitable<http::response> respond(asio::awaitable<explained<http::response>> call);
}

namespace breakwater::http {

/// Calls `handler` through `guard`, and gives a response however the call ends. A failing response also says
/// whether a call inside the handler has used up its retries.
template <class Result, repeats Repeats, detail::handler_of<response, Result> Handler>
[[nodiscard]] asio::awaitable<response> serve(const policy<Result, Repeats>& guard, Handler&& handler,
                                              const call_options& options = {})
{
    return detail::respond(detail::explain_call<response>(guard, std::forward<Handler>(handler), options));
}

} // namespace breakwater::http
