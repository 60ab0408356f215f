// An admin server with 200 pipelines in every state, for the dashboard's and Prometheus's tests.
// It prints its address once there is some history, and ends by itself after two minutes.
//
// usage: many_pipelines [PORT]

#include "support/scratch_file.hpp"

#include <breakwater/admin_server.hpp>
#include <breakwater/breakwater.hpp>
#include <breakwater/settings.hpp>
#include <breakwater/testing.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>

#include <iostream>

namespace {

namespace asio = boost::asio;
namespace bw = breakwater;
using namespace std::chrono_literals;

constexpr const char* markup = "<img src=x onerror=\"document.title='hacked'\">";

/// Whether the attempt of the call with this number fails.
using fault = std::function<bool(int number, const bw::attempt&)>;

asio::awaitable<bw::error_code> serve(bool fails)
{
    co_await bw::testing::sleep(fails ? 1ms : 110ms);
    co_return fails ? bw::error_code(asio::error::connection_reset) : bw::error_code();
}

/// Twenty calls a second.
asio::awaitable<void> keep_calling(bw::pipeline<bw::error_code> guard, fault fails, std::string_view key)
{
    for (int number = 0;; ++number) {
        const auto call = [=](const bw::attempt& current) { return serve(fails(number, current)); };
        asio::co_spawn(co_await asio::this_coro::executor, guard(call, {.key = key}), asio::detached);
        co_await bw::testing::sleep(50ms);
    }
}

} // namespace

int main(int argc, char** argv)
{
    asio::io_context context(1);
    const bw::registry registry{context};
    const auto named = [&](std::string_view name) { return bw::pipeline_builder{context, name}; };
    const auto run = [&](const bw::pipeline<bw::error_code>& guard, const fault& fails,
                         std::string_view key = markup) {
        asio::co_spawn(context, keep_calling(registry.add(guard), fails, key), asio::detached);
    };
    const fault always = [](int, const bw::attempt&) { return true; };
    const fault none = [](int, const bw::attempt&) { return false; };

    std::vector<bw::pipeline<>> idle;
    for (int i = 0; i < 189; ++i) {
        idle.push_back(registry.add(bw::standard_pipeline(context, "service-" + std::to_string(i))));
        if (i % 10 == 0)
            run(idle.back(), none);
    }
    const bw::circuit_breaker_options touchy{.trip = bw::consecutive_failures{1}, .open_for = 1h};
    const bw::keyed hosts{[&](std::string_view) { return bw::circuit_breaker{context, touchy}; }};
    run(named("z-down").load_shedder().circuit_breaker(touchy).bulkhead().bulkhead().rate_limiter().build(),
        always);
    run(named("y-flaky").build(), [](int number, const bw::attempt&) { return number % 4 == 3; });
    run(named(markup).add(hosts).build(), always);
    run(named("x-misused").cache<bw::error_code>().build(), none, "");
    run(named("w-failing").build(), always);
    run(named("v-covered").fallback(bw::error_code()).circuit_breaker(touchy).build(), always);
    run(named("u-recovered").circuit_breaker({.open_for = 500ms}).build(),
        [](int number, const bw::attempt&) { return number < 20; });
    run(named("t-replicas")
            .retry({.backoff = bw::constant_backoff{1ms}})
            .balancer({"10.0.0.1:80", "10.0.0.2:80", "10.0.0.3:80"})
            .build(),
        [](int, const bw::attempt& current) { return current.endpoint == "10.0.0.2:80"; });
    run(named("s-observed")
            .retry({.backoff = bw::constant_backoff{1ms}})
            .circuit_breaker({.trip = touchy.trip, .open_for = 1h, .observe_only = true})
            .build(),
        [](int number, const bw::attempt& current) { return number % 4 == 0 && current.number == 1; });
    run(named("r-limited").rate_limiter({.limit = 12, .burst = 2}).build(), none);

    const scratch_file file;
    const bw::settings settings{context,
                                file.write("pipelines.from-file = [{type = 'timeout', limit = '1s'}]")};
    idle.push_back(registry.add(settings.pipeline("from-file")));
    file.write("pipelines.from-file = [{type = 'timeout', limit = 'soon'}]");
    try {
        settings.reload();
    } catch (const bw::settings_error&) { // NOLINT(bugprone-empty-catch): the dashboard is to show it
    }
    std::filesystem::remove(file.path); // the tests kill this process

    const bw::admin_server admin{
        context, registry, {.port = static_cast<unsigned short>(argc > 1 ? std::stoi(argv[1]) : 0)}};
    context.run_for(argc > 1 ? 0s : 5s);
    std::cout << std::unitbuf << "dashboard: http://" << admin.endpoint() << "/\n";
    context.run_for(2min);
}
