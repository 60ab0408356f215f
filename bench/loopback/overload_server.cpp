// The server of the overload drill. It runs in a process of its own, and spends 1 ms of processor on a
// request.

#include "overload.hpp"

#include <breakwater/http_server.hpp>

#include <ctime>

namespace loopback {
namespace {

bw::duration processor_time()
{
    std::timespec used{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

awaitable<response> compute()
{
    for (const bw::duration until = processor_time() + work_per_request; processor_time() < until;) {
    }
    co_return shop::json_response(http::status::ok, "{}");
}

} // namespace

void serve_overload(std::string_view protection, unsigned short port)
{
    asio::io_context context(1);
    bw::pipeline_builder builder{context};
    if (protection == "bulkhead")
        builder.bulkhead({.max_concurrent = 16});
    else if (protection == "shedder")
        builder.load_shedder();
    const bw::pipeline<> door = builder.build();

    const auto answer = [&](const request& incoming) {
        return bw::http::serve(
            door, compute,
            {.priority = incoming.target() == urgent_target ? bw::priority::high : bw::priority::normal});
    };
    const shop::server server(context.get_executor(), answer, port);
    context.run();
}

} // namespace loopback
