#include "support/service.hpp"

#include <breakwater/admin_server.hpp>

#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include <thread>

namespace {

using asio::ip::tcp;

struct served {
    explicit served(const bw::admin_options& options = {}) : admin(context, registry, options) {}
    served(const served&) = delete;
    served& operator=(const served&) = delete;
    ~served() { admin.close(); }

    tcp::socket connect()
    {
        tcp::socket socket(clients);
        socket.connect(admin.endpoint());
        return socket;
    }

    static std::string read_to_end(tcp::socket& socket)
    {
        std::string reply;
        error_code closed;
        asio::read(socket, asio::dynamic_buffer(reply), closed);
        return reply;
    }

    std::string send(const std::string& request)
    {
        tcp::socket socket = connect();
        asio::write(socket, asio::buffer(request));
        return read_to_end(socket);
    }

    std::string get(const std::string& target, const std::string& host = "localhost:1")
    {
        return send("GET " + target + " HTTP/1.1\r\nHost: " + host + "\r\nConnection: close\r\n\r\n");
    }

    asio::io_context context;
    asio::io_context clients;
    bw::registry registry{context};
    bw::pipeline<> guarded = registry.add(bw::standard_pipeline(context, "<b>\""));
    bw::admin_server admin;
    std::jthread runner{[this] { context.run(); }};
};

} // namespace

TEST_SUITE_BEGIN("admin");

TEST_CASE("it serves the page, the metrics and the snapshot on loopback, and nothing else")
{
    served server;
    CHECK(server.admin.endpoint().address().is_loopback());
    CHECK(server.get("/").find("<title>Breakwater</title>") != std::string::npos);
    CHECK(server.get("/metrics?x=1", "127.0.0.1").find("breakwater_calls_total") != std::string::npos);
    CHECK(server.get("/snapshot.json", "[::1]:80").find("\"name\":\"<b>\\\"\"") != std::string::npos);
    CHECK(server.get("/../etc/passwd").starts_with("HTTP/1.1 404"));
    CHECK(server.get("/", "rebound.example").starts_with("HTTP/1.1 403"));
    CHECK(server.send("POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n")
              .starts_with("HTTP/1.1 405"));
    CHECK(server.send("HEAD / HTTP/1.0\r\n\r\n").ends_with("\r\n\r\n"));
    CHECK(server.send("nonsense\r\n\r\n").starts_with("HTTP/1.1 400"));
    CHECK(server.send("GET /" + std::string(8200, 'x')).starts_with("HTTP/1.1 431"));
    const std::string two = server.send("GET /a HTTP/1.1\r\nHost: localhost\r\n\r\nGET /b HTTP/1.1\r\nHost: "
                                        "localhost\r\nConnection: close\r\n\r\n");
    CHECK(two.rfind("HTTP/1.1 404") != two.find("HTTP/1.1 404"));
}

TEST_CASE("it keeps to RFC 9112, and answers to the hosts that it is given")
{
    served server({.allowed_hosts = {"ops.example"}});
    CHECK(server.get("http://localhost:1/metrics", "rebound.example").starts_with("HTTP/1.1 200"));
    CHECK(server.get("http://rebound.example/metrics").contains("allowed_hosts"));
    CHECK(server.get("/", "OPS.example:443").contains(" GMT\r\n"));
    CHECK(server.get("/", "OPS.example:443").starts_with("HTTP/1.1 200"));
    CHECK(server.send("GET / HTTP/1.1\r\nConnection: close\r\n\r\n").starts_with("HTTP/1.1 400"));
    CHECK(server.get("/", "localhost\r\nHost: localhost").starts_with("HTTP/1.1 400"));
    CHECK(server.send("GET /a HTTP/1.0\r\nConnection: keep-alive\r\n\r\nGET /a HTTP/1.0\r\n\r\n")
              .contains("Connection: keep-alive"));
    CHECK(server.get("/pipelines/3c623e22").contains("incidents"));
    CHECK(server.get("/pipelines/00").starts_with("HTTP/1.1 404"));
    CHECK(server.get("/pipelines/x").starts_with("HTTP/1.1 400"));
}

TEST_CASE("a scrape does not run on the thread that serves calls")
{
    struct noting_thread final : bw::stage {
        using stage::stage;
        void describe(bw::stage_info& /*info*/) const override { described_on = std::this_thread::get_id(); }
        mutable std::atomic<std::thread::id> described_on;
    };
    served server;
    const auto spy = std::make_shared<noting_thread>("spy");
    const auto spied_on = server.registry.add(bw::pipeline_builder{server.context, "p"}.add(spy).build());
    server.get("/metrics");
    CHECK(spy->described_on.load() != std::thread::id());
    CHECK(spy->described_on.load() != server.runner.get_id());
}

TEST_CASE("a client that never finishes its request is dropped")
{
    served server({.request_timeout = 50ms});
    CHECK(server.send("GET / HTTP/1.1\r\n").empty());
}

TEST_CASE("idle connections are bounded, and cannot keep an operator out")
{
    served server({.max_connections = 2, .request_timeout = 1h});
    tcp::socket oldest = server.connect();
    const tcp::socket second = server.connect();
    CHECK(server.get("/").starts_with("HTTP/1.1 200"));
    CHECK(served::read_to_end(oldest).empty());
    server.admin.close();
    server.runner.join();
}

TEST_SUITE_END();
