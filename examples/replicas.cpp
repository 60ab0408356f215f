// Calls go round the one replica of three that is down.

#include <breakwater/breakwater.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>

namespace asio = boost::asio;
namespace bw = breakwater;
using namespace std::chrono_literals;

namespace {

asio::awaitable<int> fetch(std::string_view address)
{
    if (address == "10.0.0.2:80")
        throw boost::system::system_error(asio::error::connection_refused);
    co_return 1;
}

asio::awaitable<int> make_twenty_calls(asio::any_io_executor ex)
{
    int total = 0;
    // [balance]
    const bw::balancer replicas{ex, {"10.0.0.1:80", "10.0.0.2:80", "10.0.0.3:80"}};
    const auto stock =
        bw::pipeline_builder{ex, "stock"}.timeout(2s).retry().balancer(replicas).timeout(500ms).build();

    for (int i = 0; i < 20; ++i)
        total += co_await stock([](bw::attempt current) { return fetch(current.endpoint); });
    // [balance]

    // [change]
    replicas.set_endpoints({
        "10.0.0.1:80",
        {"10.0.0.4:80", 2}, // twice the share
        {"10.9.0.1:80", 1, bw::endpoint_group::backup},
    });
    // [change]
    co_return total;
}

} // namespace

int main()
{
    asio::io_context context(1);
    auto served = asio::co_spawn(context, make_twenty_calls(context.get_executor()), asio::use_future);
    context.run();
    return served.get() == 20 ? 0 : 1;
}
