// What needs a newer Boost than the oldest supported: `cancel_after`, and five policies to compare it with.
// Prints a name and nanoseconds on each line.

#include <breakwater/breakwater.hpp>

#include <boost/asio/cancel_after.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include <algorithm>
#include <iostream>

namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

[[gnu::noinline]] asio::awaitable<int> call(bool suspends)
{
    if (suspends)
        co_await asio::post(asio::use_awaitable);
    co_return 1;
}

template <class Step>
asio::awaitable<void> report(std::string name, Step step)
{
    constexpr int calls = 5000;
    std::array<double, 201> runs{};
    for (double& run : runs) {
        const auto began = std::chrono::steady_clock::now();
        for (int i = 0; i < calls; ++i)
            co_await step();
        run = std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - began).count() /
              calls;
    }
    std::cout << name << '\t' << std::ranges::min(runs) << '\n';
}

asio::awaitable<void> compare(asio::any_io_executor ex)
{
    const auto guard =
        breakwater::pipeline_builder{ex}.fallback(0).retry().circuit_breaker().bulkhead().timeout(1s).build();
    for (const bool suspends : {false, true}) {
        const std::string kind = suspends ? "/suspends" : "/ready";
        co_await report("newest/cancel_after" + kind, [&] {
            return asio::co_spawn(ex, call(suspends), asio::cancel_after(1s, asio::use_awaitable));
        });
        co_await report("newest/five" + kind, [&] { return guard([suspends] { return call(suspends); }); });
    }
}

} // namespace

int main()
{
    asio::io_context context;
    asio::co_spawn(context, compare(context.get_executor()), asio::detached);
    context.run();
}
