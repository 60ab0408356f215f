// The gateway as a service: pipelines from a file, a dashboard, steady traffic and recurring outages.

#include "gateway.hpp"
#include "mock_service.hpp"
#include "traffic.hpp"

#include <breakwater/admin_server.hpp>
#include <breakwater/http_server.hpp>
#include <breakwater/settings.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <charconv>
#include <csignal>
#include <iostream>
#include <span>

#include <unistd.h>

namespace {

using namespace shop;
using namespace std::chrono_literals;

struct arguments {
    unsigned short port = 8080;
    unsigned short admin_port = 9090;
    std::string settings = DEFAULT_SETTINGS;
};

std::optional<arguments> parse(std::span<char*> words)
{
    arguments given;
    for (; words.size() >= 2; words = words.subspan(2)) {
        const std::string_view option = words[0];
        const std::string_view value = words[1];
        if (option == "--settings") {
            given.settings = value;
            continue;
        }
        const auto read = std::from_chars(value.data(), value.data() + value.size(),
                                          option == "--port" ? given.port : given.admin_port);
        if ((option != "--port" && option != "--admin-port") || read.ec != std::errc() ||
            read.ptr != value.data() + value.size())
            return std::nullopt;
    }
    return words.empty() ? std::optional(given) : std::nullopt;
}

// In turn: one replica of the stock service, the price service, all of the stock service, and the reviews.
asio::awaitable<void> cause_outages(services& behind)
{
    constexpr std::array faults{fault::hang, fault::error, fault::refuse};
    asio::steady_timer timer(co_await asio::this_coro::executor);
    for (std::size_t turn = 0;; ++turn) {
        for (const fault now : {fault::none, faults[turn % faults.size()]}) {
            behind.set_stock(now, std::array<std::size_t, 4>{1, 0, 3, 0}[turn % 4]);
            behind.price.set(turn % 4 == 1 ? now : fault::none);
            behind.reviews.set(turn % 4 == 3 ? now : fault::none);
            timer.expires_after(now == fault::none ? 6s : 10s);
            co_await timer.async_wait(asio::use_awaitable);
        }
    }
}

// Nobody reads the clients' tally here, so it is kept from growing.
asio::awaitable<void> forget_results(traffic& clients)
{
    for (asio::steady_timer timer(co_await asio::this_coro::executor);; clients.take()) {
        timer.expires_after(1s);
        co_await timer.async_wait(asio::use_awaitable);
    }
}

asio::awaitable<void> reload_on_hangup(asio::signal_set& signals, bw::settings settings)
{
    for (;;) {
        const int signal = co_await signals.async_wait(asio::use_awaitable);
        if (signal != SIGHUP)
            co_return;
        // [reload]
        try {
            settings.reload();
            std::cout << "settings reloaded" << '\n';
        } catch (const bw::settings_error& error) {
            std::cout << "settings unchanged: " << error.what() << '\n';
        }
        // [reload]
    }
}

asio::awaitable<void> run_until_signalled(asio::signal_set& signals, bw::settings settings,
                                          bw::registry registry)
{
    co_await reload_on_hangup(signals, settings);
    const bw::drain_result drained = co_await registry.drain(5s);
    std::cout << "drained; " << drained.cancelled << " calls were cancelled\n";
    // The last answers have still to be written.
    asio::steady_timer pause(signals.get_executor(), 100ms);
    co_await pause.async_wait(asio::use_awaitable);
}

void serve(const arguments& given)
{
    asio::io_context context(1);
    asio::signal_set signals(context, SIGHUP, SIGINT, SIGTERM);
    const auto ex = context.get_executor();
    services behind(ex);

    // [operate]
    const auto is_timeout = [](const bw::failure& why) { return why.code == bw::errc::timed_out; };
    const bw::settings settings{ex, given.settings, {{"timeouts", is_timeout}}}; // for when = "timeouts"
    const bw::registry registry{ex};
    const auto guard_for = [&](std::string_view name, const response& spare) {
        return registry.add(settings.pipeline(bw::pipeline_builder{ex, name}.fallback(spare)));
    };
    registry.on_event([](const bw::event& event) {
        if (event.change)
            std::cout << event << '\n';
    });
    const bw::admin_server admin{ex, registry, {.port = given.admin_port}};
    // [operate]

    const auto connect = [&](std::string_view name, const bw::endpoint_list& urls, const std::string& spare) {
        return bw::http::client{ex, name, urls, {.pipeline = guard_for(name, spare_part(spare))}};
    };
    const gateway shop{connect("price", {behind.price.url()}, "null"),
                       connect("stock", behind.stock_urls(), "null"),
                       connect("reviews", {behind.reviews.url()}, "[]")};
    const auto door = registry.add(bw::pipeline_builder{ex, "door"}.load_shedder().timeout(2s).build());
    const auto answer = [&](request question) -> asio::awaitable<response> {
        co_return co_await bw::http::serve(door, [&] { return shop.answer(question); });
    };
    server front(ex, answer, given.port);
    traffic clients(ex, front.url());

    std::cout << std::unitbuf << "gateway:   http://" << front.address() << "/product/1\n"
              << "dashboard: http://" << admin.endpoint() << "/\n"
              << "settings:  " << given.settings << " (reload with: kill -HUP " << ::getpid() << ")\n";
    asio::co_spawn(ex, clients.run(), asio::detached);
    asio::co_spawn(ex, forget_results(clients), asio::detached);
    asio::co_spawn(ex, cause_outages(behind), asio::detached);
    asio::co_spawn(ex, run_until_signalled(signals, settings, registry),
                   [&](const std::exception_ptr&) { context.stop(); });
    context.run();
    std::cout << "stopped\n";
}

} // namespace

int main(int argc, char** argv)
{
    const auto given = parse(std::span(argv, static_cast<std::size_t>(argc)).subspan(1));
    if (!given) {
        std::cerr << "usage: gateway_serve [--port 0-65535] [--admin-port 0-65535] [--settings FILE]\n";
        return 2;
    }
    try {
        serve(*given);
    } catch (const std::exception& error) {
        std::cerr << "gateway: " << error.what() << '\n';
        return 1;
    }
}
