#include "local_fleet.hpp"
#include "support/child_process.hpp"

#include <breakwater/testing.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/connect_pipe.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/readable_pipe.hpp>
#include <boost/asio/writable_pipe.hpp>
#include <doctest/doctest.h>

#include <ostream>

namespace {

using service = fleet_node::service;

struct ordered_fleet : local_fleet {
    ordered_fleet()
    {
        add(2);
        finish(nodes[0].fleet.force_open("service"));
        REQUIRE(all_become(std::not_fn(&fleet_node::is_closed)));
    }

    /// What the operators' tool prints.
    std::string tool(std::vector<std::string> words, const std::string& password = {})
    {
        asio::readable_pipe output(context);
        std::optional<asio::writable_pipe> its_output(context);
        asio::connect_pipe(output, *its_output);
        words.insert(words.begin(), {"/usr/bin/env", "BREAKWATER_STORE_PASSWORD=" + password, FLEET_TOOL,
                                     "--port", store.port()});
        const child_process running(words, its_output->native_handle());
        its_output.reset();
        std::string text;
        bw::error_code ended;
        asio::read(output, asio::dynamic_buffer(text), ended);
        return text;
    }
};

} // namespace

TEST_SUITE_BEGIN("fleet_orders");

TEST_CASE_FIXTURE(ordered_fleet, "no call of a new instance or a new key gets past an order")
{
    finish(nodes[0].fleet.force_open("key"));
    fleet_node& fresh = add();
    const bw::circuit_breaker new_key{context, {.name = "key", .fleet = nodes[1].fleet}};
    const bw::circuit_breaker other_key{context, {.name = "other", .fleet = nodes[1].fleet}};
    for (int call = 0; call < 10; ++call) {
        call_service(fresh, service::well);
        call_service(nodes[1], new_key, service::well);
        call_service(nodes[0], other_key, service::well);
    }
    run_for(500ms);
    CHECK(fresh.reached_service == 0);
    CHECK(nodes[1].reached_service == 0);
    CHECK(nodes[0].reached_service == 10);
}

TEST_CASE_FIXTURE(ordered_fleet, "an order holds through a store that loses it")
{
    finish(nodes[0].fleet.force_open("nobody has this yet"));
    nodes[0].calls = nodes[1].calls = service::well;
    SUBCASE("it restarts empty")
    {
        store.kill();
        run_for(1500ms);
        const bw::circuit_breaker new_key{context, {.name = "nobody has this yet", .fleet = nodes[0].fleet}};
        call_service(nodes[0], new_key, service::well);
        run_for(100ms);
        store.start();
    }
    SUBCASE("it evicts the keys")
    {
        store.command({"DEL", "{breakwater}:v1:orders", "{breakwater}:v1:breaker:state:service"});
    }
    run_for(2s);
    fleet_node& fresh = add();
    const bw::circuit_breaker new_key{context, {.name = "nobody has this yet", .fleet = fresh.fleet}};
    call_service(fresh, new_key, service::well);
    fresh.calls = service::well;
    run_for(500ms);
    CHECK(sum(&fleet_node::reached_service) == 0);
    finish(fresh.fleet.reset("service"));
    CHECK(all_become(&fleet_node::is_closed));
}

TEST_CASE_FIXTURE(ordered_fleet, "an instance that missed a reset does not bring the force back for good")
{
    nodes[1].network.set(relay::fault::resets_connections);
    finish(nodes[0].fleet.reset("service"));
    REQUIRE(eventually([&] { return nodes[0].is_closed(); }));
    nodes[0].network.set(relay::fault::resets_connections);
    store.kill();
    store.start();
    nodes[1].network.set(relay::fault::none);
    REQUIRE(eventually([&] { return nodes[1].fleet.is_connected(); }));
    run_for(300ms);
    nodes[0].network.set(relay::fault::none);
    CHECK(all_become(&fleet_node::is_closed));
    run_for(1s);
    CHECK(nodes[0].is_closed());
}

TEST_CASE_FIXTURE(local_fleet, "a trial that succeeds after an order has come does not undo the order")
{
    breaker_options = {.trip = bw::failure_share{.minimum_failures = 2}, .open_for = 200ms};
    fleet_node& node = add();
    trip(node);
    run_for(300ms);
    asio::co_spawn(context, node.breaker([] { return bw::testing::sleep(500ms); }), asio::detached);
    run_for(100ms);
    finish(node.fleet.force_open("service"));
    run_for(1s);
    CHECK(node.breaker.state() == bw::circuit_state::open);
}

TEST_CASE_FIXTURE(ordered_fleet, "with no answer, a new breaker waits once and then starts closed")
{
    store.freeze();
    fleet_node& fresh = add();
    call_service(fresh, service::well);
    run_for(100ms);
    CHECK(fresh.reached_service == 0);
    run_for(400ms);
    CHECK(fresh.reached_service == 1);
    call_service(fresh, service::well);
    context.poll();
    CHECK(fresh.reached_service == 2);
    store.thaw();
    CHECK(eventually([&] { return !fresh.is_closed(); }));
}

TEST_CASE_FIXTURE(ordered_fleet, "the operators' tool lists the fleet and gives orders")
{
    options.instance = "checkout-7";
    options.group = "east";
    add().calls = service::well;
    run_for(300ms);
    const std::string listing = tool({"list"});
    CAPTURE(listing);
    CHECK(listing.contains("  service: forced open for "));
    CHECK(listing.contains("  service in east: forced open"));
    CHECK(listing.contains("  quota: limit 100 per 1s, burst 100; 3 instances\n"));
    CHECK(listing.contains("  checkout-7#"));

    CHECK(tool({"reset", "service"}) == "service is reset\n");
    CHECK(all_become(&fleet_node::is_closed));
    store.command({"CONFIG", "SET", "requirepass", "hunter2"});
    CHECK(tool({"force-open", "service"}, "wrong").empty());
    CHECK(tool({"force-open", "service"}, "hunter2").contains("forced open"));
    CHECK(all_become(std::not_fn(&fleet_node::is_closed)));
}

TEST_SUITE_END();
