// What the client makes of its URLs, their names and its requests.

#include "client_world.hpp"
#include "support/loopback.hpp"

#include <future>
#include <mutex>

namespace {

struct name_world : client_world {
    /// What the resolver says. With no address it throws.
    struct records {
        std::mutex mutex;
        std::vector<asio::ip::address> addresses;
        std::atomic<int> questions = 0;
    };

    void set_addresses(const std::vector<std::string>& texts) const
    {
        const std::lock_guard lock(dns->mutex);
        dns->addresses.clear();
        for (const std::string& each : texts)
            dns->addresses.push_back(asio::ip::make_address(each));
    }

    bw::http::client client(bw::http::client_options options = {})
    {
        options.refresh_names_after = 20ms;
        options.resolve = [dns = dns](const std::string& /*host*/) {
            const std::lock_guard lock(dns->mutex);
            ++dns->questions;
            if (dns->addresses.empty())
                throw boost::system::system_error(asio::error::host_not_found_try_again);
            return dns->addresses;
        };
        return {context, "shop", {"http://shop.test:" + server.port()}, options};
    }

    static std::vector<std::string> endpoints_of(const bw::http::client& shop)
    {
        std::vector<std::string> names;
        for (const bw::stage_info& stage : shop.pipeline().describe().stages)
            for (const bw::endpoint_info& each : stage.endpoints.value_or(bw::endpoint_summary()).sickest)
                names.push_back(each.name);
        std::ranges::sort(names);
        return names;
    }

    std::string at(const std::string& address) const
    {
        return "http://shop.test:" + server.port() + " at " + address;
    }

    std::shared_ptr<records> dns = std::make_shared<records>();
    unruly_server server{context, false, [](int) { return conduct::answer; }};
};

} // namespace

TEST_SUITE_BEGIN("http_urls");

TEST_CASE_FIXTURE(name_world,
                  "each address of a name is a replica, and the last good answer serves while DNS is down")
{
    set_addresses({"127.0.0.2", "127.0.0.1", "127.0.0.2"});
    const auto shop = client();
    const auto is_served = [&] { return finish(shop.get("/")).body() == "hello"; };
    CHECK(is_served());
    CHECK(endpoints_of(shop) == std::vector{at("127.0.0.1"), at("127.0.0.2")});

    set_addresses({"127.0.0.1"});
    run_until([&] { return is_served() && endpoints_of(shop) == std::vector{at("127.0.0.1")}; });

    set_addresses({});
    const int asked = dns->questions;
    run_until([&] { return !is_served() || dns->questions > asked + 3; });
    CHECK(is_served());
}

TEST_CASE_FIXTURE(name_world, "a name that is not found is an error that a fallback sees, until it is found")
{
    bw::error_code seen;
    const auto spare = [&](const bw::failure& why) {
        seen = why.code;
        return bw::http::response(http::status::ok, 11, "spare");
    };
    const auto shop = client({.pipeline = bw::pipeline_builder{context}.fallback(spare).balancer().build()});
    CHECK(finish(shop.get("/")).body() == "spare");
    CHECK(seen == asio::error::host_not_found_try_again);
    set_addresses({"127.0.0.1"});
    run_until([&] { return finish(shop.get("/")).body() == "hello"; });
}

TEST_CASE_FIXTURE(client_world, "a lookup that hangs holds up no call, no other name and no context")
{
    std::promise<void> release;
    const auto hang = [released = release.get_future().share()](const std::string& host) {
        if (host == "stuck.test")
            released.wait();
        return std::vector{asio::ip::make_address("127.0.0.1")};
    };
    {
        asio::io_context own;
        const bw::http::client shop{own, "shop", {"http://stuck.test"}, {.resolve = hang}};
        const auto call = [&]() -> awaitable<void> {
            const auto reply = co_await shop.get("/", {.deadline = bw::now(own) + 20ms}, bw::as_outcome);
            CHECK(reply.error() == bw::errc::timed_out);
        };
        run_timed(own, call());
    }
    const unruly_server server{context, false, [](int) { return conduct::answer; }};
    const bw::http::client shop{
        context, "shop", {"http://stuck.test", "http://well.test:" + server.port()}, {.resolve = hang}};
    for (int i = 0; i < 10; ++i)
        CHECK(finish(shop.get("/")).body() == "hello");
    release.set_value();
}

TEST_CASE_FIXTURE(
    name_world, "a pipeline with no balancer still passes a dead address, and may be given a balancer later")
{
    set_addresses({"127.0.0.2", "127.0.0.1"});
    const bw::pipeline<> own;
    const auto shop = client({.pipeline = own});
    for (int i = 0; i < 20; ++i)
        CHECK(finish(shop.send(post())).body() == "hello");
    own.replace(bw::pipeline_builder{context}.balancer().build());
    CHECK(finish(shop.get("/")).body() == "hello");
    CHECK(endpoints_of(shop).size() == 2);
}

TEST_CASE_FIXTURE(client_world, "a bad URL or option is refused, and the message does not quote the URL")
{
    const auto refusal_of = [&](const bw::endpoint_list& urls, const bw::http::client_options& options = {}) {
        const std::string message = message_of([&] { bw::http::client(context, "shop", urls, options); });
        CHECK(message.find("secret") == std::string::npos);
        return message;
    };
    CHECK(refusal_of({"http://a.test", "ann:secret@b.test"},
                     {.resolve = [](const std::string&) { return std::vector<asio::ip::address>(); }}) ==
          "breakwater: http client: urls[1] must be a URL that begins with http:// or https://");
    CHECK(refusal_of({"10.0.0.1:80"}).ends_with("begins with http:// or https://"));
    CHECK(refusal_of({"http:///path"}).find("must have a host") != std::string::npos);
    CHECK(refusal_of({"http://127.0.0.1:70000"}).ends_with("must have a port from 1 to 65535, or none"));
    CHECK(refusal_of({"http://127.0.0.1/?key=secret"}).ends_with("put a query in the target"));
    CHECK(refusal_of({"http://ann:secret@127.0.0.1", "http://127.0.0.1/"})
              .ends_with("different from the others"));
    CHECK(refusal_of({}).ends_with("the number of urls is 0, but must be from 1 to 10000"));
    CHECK(refusal_of({"http://127.0.0.1"}, {.max_connections = 0}).find("max_connections is 0") !=
          std::string::npos);
}

TEST_CASE_FIXTURE(name_world, "a request with a line break in it is refused before anything is sent")
{
    const auto shop = client();
    for (const char* target : {"/a\r\nX: secret", "/a\nsecret", "/a secret", "secret", ""})
        CHECK(message_of([&] { std::ignore = shop.get(target); }) ==
              "breakwater: http client: the target must begin with '/', and have no space, line break or "
              "control character");
    // Later versions of Beast refuse some of these themselves.
    for (const auto& header : {std::pair("X-Note", "a\r\nX: secret"), std::pair("X-Note", "a\nsecret"),
                               std::pair("X\r\nY", "secret")}) {
        const std::string message = message_of([&] {
            bw::http::request order = post();
            order.set(header.first, header.second);
            std::ignore = shop.send(order);
        });
        CHECK(message != "nothing was thrown");
        CHECK(message.find("secret") == std::string::npos);
    }
}

TEST_CASE_FIXTURE(client_world, "errors, events and snapshots show no credentials or query")
{
    const bw::http::client shop{context,
                                "shop",
                                {"http://ann:secret@127.0.0.1:" + free_port()},
                                {.pipeline = bw::pipeline_builder{context, "shop"}
                                                 .retry({.backoff = bw::constant_backoff{0s}})
                                                 .balancer()
                                                 .build()}};
    const bw::registry registry{context};
    registry.add(shop.pipeline());
    std::string shown;
    registry.on_event([&](const bw::event& happened) { shown += to_string(happened) + '\n'; });
    for (int i = 0; i < 15; ++i)
        shown += message_of([&] { finish(shop.get("/item?token=secret")); }) + '\n';
    run_until([&] { return shown.find("balancer[http://127.0.0.1:") != std::string::npos; });
    shown += name_world::endpoints_of(shop).at(0);
    CHECK(shown.find("Connection refused") != std::string::npos);
    CHECK(shown.find("secret") == std::string::npos);
}

TEST_SUITE_END();
