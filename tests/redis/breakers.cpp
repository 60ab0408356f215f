#include "local_fleet.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <ostream>
#include <ranges>

namespace {

using service = fleet_node::service;

struct voting_fleet : local_fleet {
    void give_all(service conduct)
    {
        for (fleet_node& each : nodes)
            each.calls = conduct;
    }

    void open_the_fleet()
    {
        give_all(service::failing);
        REQUIRE(eventually([&] { return store.command({"HGET", state_key, "state"}) == "$1\r\n2\r\n"; }));
    }

    std::string state_key = "{breakwater}:v1:breaker:state:service";
};

} // namespace

TEST_SUITE_BEGIN("fleet_breakers");

TEST_CASE_FIXTURE(voting_fleet, "an instance that still fails does not keep the others open")
{
    breaker_options.trial_lease = 1min;
    add(10);
    open_the_fleet();
    give_all(service::well);
    SUBCASE("it fails")
    {
        nodes[0].calls = service::failing;
    }
    SUBCASE("it hangs")
    {
        nodes[0].calls = service::hanging;
    }
    SUBCASE("three fail")
    {
        nodes[0].calls = nodes[1].calls = nodes[2].calls = service::failing;
    }
    CHECK(
        eventually([&] { return std::ranges::all_of(nodes | std::views::drop(3), &fleet_node::is_closed); }));
    run_for(1500ms);
    CHECK(nodes.back().is_closed());
}

TEST_CASE_FIXTURE(voting_fleet, "an instance whose own trial has failed stays open when the fleet closes")
{
    add(4);
    open_the_fleet();
    give_all(service::idle);
    run_for(200ms);
    const int before = nodes[0].reached_service;
    nodes[0].calls = service::failing;
    REQUIRE(eventually([&] { return nodes[0].reached_service > before; }));
    nodes[0].calls = service::idle;
    nodes[1].calls = nodes[2].calls = nodes[3].calls = service::well;
    REQUIRE(eventually([&] { return nodes[3].is_closed(); }));
    run_for(200ms);
    CHECK(!nodes[0].is_closed());
}

TEST_CASE_FIXTURE(voting_fleet, "a vote that is not renewed expires")
{
    add(10);
    give_all(service::well);
    run_for(1500ms);
    for (fleet_node& each : nodes | std::views::take(5)) {
        each.calls = service::idle;
        trip(each);
    }
    run_for(3800ms);
    for (fleet_node& each : nodes | std::views::take(5))
        call_service(each, service::well);
    nodes[5].calls = service::failing;
    run_for(1s);
    CHECK(!nodes.back().has_said("-> open"));
}

TEST_CASE_FIXTURE(voting_fleet, "a breaker that is forced open in one instance is no vote")
{
    add(3);
    give_all(service::well);
    nodes[0].calls = service::failing;
    run_for(1200ms);
    nodes[0].breaker.force_open();
    run_for(100ms);
    nodes[1].calls = service::failing;
    run_for(700ms);
    CHECK(!nodes[2].has_said("-> open"));
}

TEST_CASE_FIXTURE(voting_fleet, "idle instances do not count against the quorum, and follow it")
{
    add(10);
    run_for(1s);
    for (fleet_node& each : nodes | std::views::take(4))
        each.calls = service::failing;
    CHECK(eventually([&] { return nodes.back().has_said("closed -> open (the fleet decided)"); }));
}

TEST_CASE_FIXTURE(voting_fleet, "groups trip apart, and share orders")
{
    options.group = "east";
    add(3);
    options.group = "west";
    fleet_node& western = add(2);
    give_all(service::well);
    nodes[0].calls = nodes[1].calls = service::failing;
    CHECK(eventually([&] { return nodes[2].has_said("the fleet decided"); }));
    CHECK(!western.has_said("-> open"));
    finish(nodes[0].fleet.force_open("service"));
    CHECK(eventually([&] { return !western.is_closed(); }));
    give_all(service::idle);
    finish(western.fleet.reset("service"));
    CHECK(all_become(&fleet_node::is_closed));
}

TEST_CASE_FIXTURE(voting_fleet, "open periods grow as they do for one breaker")
{
    breaker_options.open_for = 300ms;
    breaker_options.growth = bw::open_growth{.max = 1min, .jitter = 0};
    add(20);
    open_the_fleet();
    const auto field = [&](const char* name) {
        const std::string reply = store.command({"HGET", state_key, name});
        return std::stod(reply.substr(reply.find('\n') + 1));
    };
    const double first = field("times_opened");
    for (const double round : {first, first + 1, first + 2, first + 3}) {
        REQUIRE(eventually([&] { return field("times_opened") == round; }));
        CHECK(field("open_until") - field("epoch") ==
              doctest::Approx(150 * std::pow(2, round)).epsilon(0.02));
    }
}

TEST_SUITE_END();
