// The client against a real nginx.

#include "client_world.hpp"
#include "support/certificate.hpp"
#include "support/nginx_server.hpp"

#include <boost/beast/http/error.hpp>

namespace {

bool has_ipv6()
{
    try {
        asio::io_context context;
        const asio::ip::tcp::acceptor trial(context, {asio::ip::address_v6::loopback(), 0});
        return true;
    } catch (const boost::system::system_error&) {
        return false;
    }
}

struct nginx_world : client_world {
    std::string configuration() const
    {
        const std::string identity_path = identity_file.write(identity.public_part + identity.private_key);
        return "server { listen 127.0.0.1:" + port + "; listen 127.0.0.1:" + tls_port + " ssl;" +
               (has_ipv6() ? "listen [::1]:" + port + ";" : "") + "ssl_certificate " + identity_path +
               "; ssl_certificate_key " + identity_path + R"(;
            add_header X-Connection $connection always;
            client_max_body_size 1m;
            location = /file { alias )" +
               page.write(std::string(100'000, 'x')).string() + R"(; }
            location = /chunked { ssi on; ssi_types *; alias )" +
               page.path.string() + R"(; }
            location = /close { keepalive_timeout 0; return 200 bye; }
            location = /empty { return 204; }
            location = /who { return 200 "$http_host $ssl_server_name"; }
            location = /length { return 200 $content_length; }
            location = /busy { return 503; }
        })";
    }

    std::shared_ptr<asio::ssl::context> trusting() const
    {
        auto made = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_client);
        made->add_certificate_authority(asio::buffer(identity.public_part));
        return made;
    }

    std::string port = free_port();
    std::string tls_port = free_port();
    certificate identity;
    scratch_file identity_file;
    scratch_file page;
    nginx_server nginx{port, configuration()};
    bw::http::client shop{context, "shop", {"http://127.0.0.1:" + port}};
};

} // namespace

TEST_SUITE_BEGIN("http_nginx");

TEST_CASE_FIXTURE(nginx_world, "every kind of response leaves the connection ready for the next")
{
    const bw::http::response file = finish(shop.get("/file"));
    const bw::http::response chunked = finish(shop.get("/chunked"));
    const bw::http::response head = finish(shop.send({http::verb::head, "/file", 11}));
    const bw::http::response empty = finish(shop.get("/empty"));
    bw::http::request if_changed(http::verb::get, "/file", 11);
    if_changed.set(http::field::if_none_match, file[http::field::etag]);
    const bw::http::response unchanged = finish(shop.send(if_changed));
    const bw::http::response busy = finish(shop.get("/busy"));
    const bw::http::response closing = finish(shop.get("/close"));

    CHECK(file.body().size() == 100'000);
    CHECK(chunked.chunked());
    CHECK(chunked.body() == file.body());
    CHECK(std::string(head[http::field::content_length]) == "100000");
    CHECK(head.body().empty());
    CHECK(empty.result_int() == 204);
    CHECK(unchanged.result_int() == 304);
    CHECK(busy.result_int() == 503);
    CHECK(closing.body() == "bye");
    const std::string first(file["X-Connection"]);
    CHECK(std::string(closing["X-Connection"]) == first);
    CHECK(std::string(finish(shop.send(post()))["X-Connection"]) != first);
}

TEST_CASE_FIXTURE(nginx_world, "an upload is sent whole, or answered early if it is too large")
{
    bw::http::request upload = post(std::string(500'000, 'x'));
    upload.target("/length");
    upload.set(http::field::expect, "100-continue");
    CHECK(finish(shop.send(upload)).body() == "500000");
    upload.body().resize(30'000'000);
    CHECK(finish(shop.send(upload)).result_int() == 413);
    CHECK(finish(shop.get("/empty")).result_int() == 204);
}

TEST_CASE_FIXTURE(nginx_world,
                  "the limit on a body holds for chunks, and not for the length that a HEAD gives")
{
    const bw::http::client small{context, "shop", {"http://127.0.0.1:" + port}, {.max_body_size = 1000}};
    for (const char* target : {"/file", "/chunked"})
        CHECK(finish(small.get(target, bw::as_outcome)).error() == http::error::body_limit);
    CHECK(finish(small.send({http::verb::head, "/file", 11})).result_int() == 200);
}

TEST_CASE_FIXTURE(nginx_world, "a URL may have an IPv6 address" * doctest::skip(!has_ipv6()))
{
    const bw::http::client v6{context, "shop", {"http://[::1]:" + port}};
    CHECK(finish(v6.get("/who")).body() == "[::1]:" + port + " ");
}

TEST_CASE_FIXTURE(nginx_world, "TLS sends the name, and verifies the certificate and the name")
{
    const auto who = [&](const std::string& host, std::shared_ptr<asio::ssl::context> tls) {
        const bw::http::client secure{
            context, "shop", {"https://" + host + ":" + tls_port}, {.tls = std::move(tls)}};
        return finish(secure.get("/who")).body();
    };
    CHECK(who("localhost", trusting()) == "localhost:" + tls_port + " localhost");
    const auto loopback = [](const std::string&) { return std::vector{asio::ip::make_address("127.0.0.1")}; };
    const auto refusal = [&](const std::string& host, const std::shared_ptr<asio::ssl::context>& tls) {
        const bw::http::client secure{context,
                                      "shop",
                                      {"https://" + host + ":" + tls_port},
                                      {.pipeline = bw::pipeline<>(), .tls = tls, .resolve = loopback}};
        return message_of([&] { finish(secure.get("/who")); });
    };
    CHECK(refusal("localhost", nullptr).starts_with("self-signed certificate"));
    CHECK(refusal("shop.test", trusting()).starts_with("hostname mismatch"));
    CHECK(refusal("127.0.0.1", trusting()).starts_with("IP address mismatch"));
}

TEST_SUITE_END();
