// The client against a server that misbehaves, over TCP and TLS.

#include "client_world.hpp"
#include "support/loopback.hpp"
#include "support/resources.hpp"

#include <boost/beast/http/error.hpp>

#include <thread>

namespace {

struct unruly_world : client_world {
    /// Each test runs once over TCP and once over TLS.
    static bool choose_tls()
    {
        bool uses_tls = false;
        SUBCASE("TCP") {}
        SUBCASE("TLS")
        {
            uses_tls = true;
        }
        return uses_tls;
    }

    bw::http::client client(bw::http::client_options options = {})
    {
        options.tls = server.client_tls();
        options.resolve = [](const std::string&) { return std::vector{asio::ip::make_address("127.0.0.1")}; };
        return {context, "shop", {url}, options};
    }

    /// It has no retry to hide anything.
    bw::http::client bare_client() { return client({.pipeline = bw::pipeline<>()}); }

    void behave(conduct first, conduct later)
    {
        choose = [=](int number) { return number == 1 ? first : later; };
    }

    bool uses_tls = choose_tls();
    std::function<conduct(int)> choose = [](int) { return conduct::answer; };
    unruly_server server{context, uses_tls, [this](int number) { return choose(number); }};
    std::string url = (uses_tls ? "https://localhost:" : "http://localhost:") + server.port();
};

} // namespace

TEST_SUITE_BEGIN("http_connections");

TEST_CASE_FIXTURE(unruly_world, "a connection is reused, until it has been idle for too long")
{
    const auto shop = client({.idle_timeout = 300ms});
    for (int i = 0; i < 5; ++i)
        CHECK(finish(i % 2 == 0 ? shop.get("/") : shop.send(post())).body() == "hello");
    CHECK(server.accepted() == 1);
    // On Asio's public API, only the next request closes it.
    if (bw::detail::uses_asio_internals)
        run_until([&] { return server.open_connections() == 0; });
    else
        run_for(400ms);
    CHECK(finish(shop.get("/")).body() == "hello");
    CHECK(server.accepted() == 2);
}

TEST_CASE_FIXTURE(unruly_world, "requests beyond the most connections wait for one")
{
    const auto shop = client({.max_connections = 3});
    std::vector<awaitable<bw::http::response>> calls(50);
    std::ranges::generate(calls, [&] { return shop.get("/"); });
    for (const auto& each : finish(bw::gather(calls)))
        CHECK(each.value().body() == "hello");
    CHECK(server.accepted() == 3);
}

TEST_CASE_FIXTURE(unruly_world,
                  "a connection that the server has given up costs a repeatable request nothing")
{
    for (const conduct how :
         {conduct::close_when_idle, conduct::close_when_asked_again, conduct::send_408_when_asked_again}) {
        behave(how, how);
        const bw::circuit_breaker breaker{context, {.trip = bw::consecutive_failures{1}}};
        const auto shop =
            client({.pipeline = bw::pipeline_builder{context}.circuit_breaker(breaker).build()});
        for (int i = 0; i < 10; ++i)
            CHECK(finish(shop.get("/")).body() == "hello");
        CHECK(breaker.state() == bw::circuit_state::closed);
    }
}

TEST_CASE_FIXTURE(unruly_world,
                  "a request that is not repeatable checks its connection, and is never sent twice")
{
    const auto shop = client();
    behave(conduct::close_when_idle, conduct::close_when_asked_again);
    finish(shop.get("/"));
    while (server.open_connections() != 0)
        context.run_one();
    CHECK(finish(shop.send(post())).body() == "hello");
    CHECK(finish(shop.send(post(), bw::as_outcome)).has_error());
    CHECK(server.requests.size() == 3);
}

TEST_CASE_FIXTURE(unruly_world,
                  "a request that is not repeatable is sent again if none of it can have been sent")
{
    const std::string dead = "http://127.0.0.1:" + free_port();
    for (int i = 0; i < 10; ++i) {
        const bw::http::client shop{context, "shop", {dead, url}, {.tls = server.client_tls()}};
        CHECK(finish(shop.send(post())).body() == "hello");
    }
    CHECK(server.requests.size() == 10);

    if (!uses_tls)
        return;
    choose = [](int number) { return number == 11 ? conduct::never_handshake : conduct::answer; };
    const auto shop = client({.pipeline = bw::pipeline_builder{context}.retry().timeout(500ms).build()});
    CHECK(finish(shop.send(post())).body() == "hello");
    CHECK(server.accepted() == 12);
}

TEST_CASE_FIXTURE(unruly_world,
                  "a refusal of a second request does not make the call around both repeat the first")
{
    const auto shop = client();
    const bw::http::client dead{
        context, "dead", {"http://127.0.0.1:" + free_port()}, {.pipeline = bw::pipeline<>()}};
    const auto both = [&]() -> awaitable<bw::http::response> {
        co_await shop.send(post());
        co_return co_await dead.send(post());
    };
    CHECK(finish(bw::retry(context)(both, bw::as_outcome)).error() == asio::error::connection_refused);
    CHECK(server.requests.size() == 1);
}

TEST_CASE_FIXTURE(unruly_world,
                  "a connection whose exchange was cut off, failed or left unread is not reused")
{
    const auto shop = bare_client();
    int connections = 0;
    for (const conduct how : {conduct::never_answer, conduct::drip, conduct::reset_mid_body,
                              conduct::send_too_much, conduct::end_body_by_closing}) {
        choose = [how](int) { return how; };
        const bool succeeds = how == conduct::send_too_much || how == conduct::end_body_by_closing;
        for (int i = 0; i < 2; ++i) {
            const auto reply = finish(
                shop.get("/", {.deadline = bw::now(context) + (succeeds ? 10s : 200ms)}, bw::as_outcome));
            CHECK((reply ? reply.value().body() : "none") == (succeeds ? "hello" : "none"));
            CHECK(server.accepted() == ++connections);
        }
    }
}

TEST_CASE_FIXTURE(unruly_world, "a reset in mid-body is retried, unless the request is not repeatable")
{
    choose = [](int number) { return number < 3 ? conduct::reset_mid_body : conduct::answer; };
    const auto shop = client();
    CHECK(finish(shop.send(post(), bw::as_outcome)).has_error());
    CHECK(finish(shop.get("/")).body() == "hello");
    CHECK(server.requests.size() == 3);
    CHECK(server.requests.back().find("x-envoy-attempt-count: 2\r\n") != std::string::npos);
}

TEST_CASE_FIXTURE(unruly_world, "interim responses are passed over")
{
    behave(conduct::send_hints_first, conduct::never_answer);
    const auto shop = bare_client();
    for (int i = 0; i < 2; ++i)
        CHECK(finish(shop.get("/")).body() == "hello");
}

TEST_CASE_FIXTURE(unruly_world, "an early reply to a large upload is delivered")
{
    behave(conduct::refuse_upload_unread, conduct::answer);
    const auto shop = bare_client();
    CHECK(finish(shop.send(post(std::string(30'000'000, 'x')))).result_int() == 413);
    CHECK(server.open_connections() == 1);
    CHECK(finish(shop.get("/")).body() == "hello");
}

TEST_CASE_FIXTURE(unruly_world, "a response over a limit gives a clear error, and is not retried")
{
    CHECK(finish(client({.max_body_size = 4}).get("/", bw::as_outcome)).error() == http::error::body_limit);
    CHECK(finish(client({.max_header_size = 12}).get("/", bw::as_outcome)).error() ==
          http::error::header_limit);
    CHECK(finish(client({.max_body_size = 5}).get("/")).body() == "hello");
    CHECK(server.requests.size() == 3);
}

TEST_CASE_FIXTURE(unruly_world, "a request carries its host, credentials, length, time, attempt and priority")
{
    url.insert(url.find("localhost"), "ann:p%40ss@").append("/v1/");
    bw::http::request order = post();
    order.set("X-Envoy-Attempt-Count", "9");
    order.set(http::field::content_length, "999");
    order.set("Accept", "text/plain");
    finish(client().send(order, {.priority = bw::priority::high}));
    const std::string& sent = server.requests.at(0);
    const std::size_t time = sent.find("timeout-ms: ") + 12;
    CHECK(sent.substr(0, time) ==
          "POST /v1/orders HTTP/1.1\r\nHost: localhost:" + server.port() +
              "\r\nAuthorization: Basic YW5uOnBAc3M=\r\nAccept: text/plain\r\nContent-Length: 5\r\n"
              "x-envoy-expected-rq-timeout-ms: ");
    CHECK(std::stoi(sent.substr(time)) > 1000);
    CHECK(std::stoi(sent.substr(time)) < 3000);
    CHECK(sent.ends_with("\r\nx-envoy-attempt-count: 1\r\nbreakwater-priority: high\r\n\r\n"));
}

TEST_CASE_FIXTURE(unruly_world,
                  "a request carries its call's trace context, in place of one that it is forwarding")
{
    bw::http::request forwarded = post();
    forwarded.set("TraceParent", "old");
    finish(client().send(forwarded, {.trace = bw::trace_context("order 7", "new")}));
    CHECK(server.requests.at(0).ends_with("\r\nx-request-id: order 7\r\ntraceparent: new\r\n\r\n"));
    CHECK(!server.requests.at(0).contains("old"));
}

TEST_CASE_FIXTURE(unruly_world,
                  "callers on several threads and contexts share a client, which outlives their contexts")
{
    const auto shop = client({.max_connections = 4});
    std::atomic<int> served = 0;
    const auto make_calls = [&]() -> awaitable<void> {
        for (int i = 0; i < 50; ++i) {
            const bw::http::response reply = co_await shop.get("/");
            served += reply.body() == "hello" ? 1 : 0;
        }
    };
    // `run()` returns, although connections are idle.
    const auto on_own_context = [&] {
        asio::io_context own;
        for (int i = 0; i < 3; ++i)
            asio::co_spawn(own, make_calls(), must_not_throw);
        const std::jthread second([&] { own.run(); });
        own.run();
    };
    {
        const std::array threads{std::jthread(on_own_context), std::jthread(on_own_context)};
        run_until([&] { return served == 300; });
    }
    run_until([&] { return server.open_connections() == 0; });
}

TEST_CASE_FIXTURE(client_world, "after 10,000 timeouts nothing is left behind")
{
    unruly_server server(context, false, [](int) { return conduct::never_answer; });
    const bw::http::client shop{context,
                                "shop",
                                {"http://127.0.0.1:" + server.port()},
                                {.pipeline = bw::pipeline_builder{context}.timeout(5ms).build()}};
    const auto time_out = [&](int rounds) {
        for (int round = 0; round < rounds; ++round) {
            std::vector<awaitable<bw::http::response>> calls(100);
            std::ranges::generate(calls, [&] { return shop.get("/"); });
            for (const auto& each : finish(bw::gather(calls)))
                REQUIRE(each.error() == bw::errc::timed_out);
            while (server.open_connections() > 100)
                context.run_one();
        }
        run_for(50ms);
        run_until([&] { return server.open_connections() == 0; });
        server.requests = std::vector<std::string>();
    };
    time_out(5);
    const auto descriptors = open_descriptors();
    const std::size_t heap = heap_in_use();
    time_out(100);
    CHECK(open_descriptors() == descriptors);
    CHECK(heap_in_use() < heap + 200'000);
}

TEST_SUITE_END();
