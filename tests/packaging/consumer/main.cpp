#include <breakwater/breakwater.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

int main()
{
    boost::asio::io_context context;
    const auto guarded =
        breakwater::pipeline_builder{context}.circuit_breaker().timeout(std::chrono::seconds(5)).build();
    int status = 1;
    boost::asio::co_spawn(
        context, guarded([]() -> boost::asio::awaitable<int> { co_return 7; }),
        [&](const std::exception_ptr& thrown, int value) { status = !thrown && value == 7 ? 0 : 1; });
    context.run();
    return status;
}
