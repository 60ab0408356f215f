// An admin server with 200 pipelines in every state, for the dashboard's and Prometheus's tests.
// It prints its address, and ends by itself after two minutes.

#include <breakwater/admin_server.hpp>
#include <breakwater/breakwater.hpp>
#include <breakwater/testing.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>

#include <iostream>

namespace {

namespace asio = boost::asio;
namespace bw = breakwater;
using namespace std::chrono_literals;

constexpr const char* markup = "<img src=x onerror=\"document.title='hacked'\">";

asio::awaitable<void> keep_calling(bw::pipeline<> guard, int fails_one_in)
{
    for (int i = 0;; ++i) {
        const auto call = [&]() -> asio::awaitable<bw::error_code> {
            co_await bw::testing::sleep(20ms);
            co_return i % fails_one_in == fails_one_in - 1 ? bw::error_code(asio::error::connection_reset)
                                                           : bw::error_code();
        };
        std::ignore = co_await guard(call, {.key = markup});
        co_await bw::testing::sleep(100ms);
    }
}

} // namespace

int main()
{
    asio::io_context context(1);
    const bw::registry registry{context};
    const auto run = [&](const bw::pipeline<>& guard, int fails_one_in) {
        asio::co_spawn(context, keep_calling(registry.add(guard), fails_one_in), asio::detached);
    };
    std::vector<bw::pipeline<>> idle;
    for (int i = 0; i < 197; ++i) {
        idle.push_back(registry.add(bw::standard_pipeline(context, "service-" + std::to_string(i))));
        if (i % 10 == 0)
            run(idle.back(), 1'000'000);
    }
    const bw::circuit_breaker_options touchy{.trip = bw::consecutive_failures{1}, .open_for = 1h};
    const bw::keyed hosts{[&](std::string_view) { return bw::circuit_breaker{context, touchy}; }};
    run(bw::pipeline_builder{context, "z-down"}
            .circuit_breaker(touchy)
            .bulkhead()
            .bulkhead()
            .rate_limiter()
            .build(),
        1);
    run(bw::pipeline_builder{context, "y-flaky"}.build(), 3);
    run(bw::pipeline_builder{context, markup}.add(hosts).build(), 1);

    const bw::admin_server admin{context, registry};
    std::cout << std::unitbuf << "dashboard: http://" << admin.endpoint() << "/\n";
    context.run_for(2min);
}
