#include "local_fleet.hpp"

#include <doctest/doctest.h>

#include <ostream>
#include <ranges>

TEST_SUITE_BEGIN("fleet_quota");

TEST_CASE_FIXTURE(local_fleet, "instances that start together keep to the limit and the burst")
{
    // On a busy machine the store's first answer can be late, and an instance would then think it is down.
    options.store_timeout = 10s;
    for (int i = 0; i < 50; ++i) {
        fleet_node& started = add();
        for (int call = 0; call < 10; ++call)
            take_token(started);
        run_for(15ms);
    }
    run_for(1s);
    CHECK(most_admitted_in(1s) <= 200);
    CHECK(admissions.size() >= 120);
}

TEST_CASE_FIXTURE(local_fleet, "one instance among many can use what the others leave")
{
    add(50);
    run_for(3s);
    for (int call = 0; call < 20; ++call)
        take_token(nodes[0]);
    run_for(500ms);
    CHECK(nodes[0].admitted == 20);
    nodes[1].demand = 50;
    run_for(2s);
    CHECK(nodes[1].admitted > 20);
    CHECK(nodes[1].limited == 0);
}

TEST_CASE_FIXTURE(local_fleet, "a lone instance has the whole burst at once")
{
    add();
    for (int call = 0; call < 150; ++call)
        take_token(nodes[0]);
    run_for(1s);
    CHECK(nodes[0].admitted >= 100);
    CHECK(nodes[0].limited >= 30);
}

TEST_CASE_FIXTURE(local_fleet, "a pause or a restart of the store gives nobody a second burst")
{
    quota_options = {.limit = 600, .per = 1min};
    add(8);
    for (fleet_node& each : nodes)
        each.demand = 100;
    const bw::time_point began = bw::clock_type::now();
    run_for(2s);
    SUBCASE("paused")
    {
        store.freeze();
        run_for(2s);
        store.thaw();
    }
    SUBCASE("restarted")
    {
        store.kill();
        run_for(500ms);
        store.start();
    }
    run_for(3s);
    CHECK(std::ssize(admissions) <= 600 + ((bw::clock_type::now() - began) / 100ms));
    CHECK(std::ssize(admissions) > 550);
}

TEST_CASE_FIXTURE(local_fleet, "what instances that are cut off may be using is not given to the others")
{
    quota_options = {.burst = 32};
    add(8);
    for (fleet_node& each : nodes)
        each.demand = 100;
    run_for(3s);
    const int before = nodes[0].admitted;
    for (int i = 0; i < 4; ++i)
        nodes[static_cast<std::size_t>(i)].network.set(i % 2 == 0 ? relay::fault::drops_packets
                                                                  : relay::fault::resets_connections);
    run_for(4s);
    CHECK(nodes[0].admitted > before + 10);
    CHECK(most_admitted_in(4s) <= 432);
    CHECK(std::ssize(admissions) > 550);
}

TEST_CASE_FIXTURE(local_fleet, "an instance that leaves hands back its tokens and its share")
{
    quota_options = {.limit = 100, .per = 1h};
    add();
    run_for(2s);
    nodes[0].fleet.close();
    run_for(200ms);
    fleet_node& next = add();
    for (int call = 0; call < 100; ++call)
        take_token(next);
    run_for(1s);
    CHECK(next.admitted == 100);
}

TEST_CASE_FIXTURE(local_fleet, "a call may cost more than half of the burst")
{
    add(3);
    run_for(2s);
    const bw::rate_limiter& quota = nodes[0].quota;
    bool is_admitted = false;
    const auto costly = [&]() -> asio::awaitable<void> {
        is_admitted =
            (co_await quota([]() -> asio::awaitable<void> { co_return; }, {.cost = 90}, bw::as_outcome))
                .has_value();
    };
    CHECK(eventually([&] {
        run_for(100ms);
        finish(costly());
        return is_admitted;
    }));
}

TEST_CASE_FIXTURE(local_fleet, "idle keys cost the store nothing, and work when they are next used")
{
    options.heartbeat = 50ms;
    fleet_node& node = add();
    std::vector<bw::pipeline<>> keys;
    for (const int key : std::views::iota(0, 300)) {
        const std::string name = std::to_string(key);
        keys.push_back(bw::pipeline_builder{context}
                           .circuit_breaker({.name = name, .fleet = node.fleet})
                           .rate_limiter({.name = name, .fleet = node.fleet})
                           .build());
    }
    const auto call_each = [&]() -> asio::awaitable<void> {
        for (const bw::pipeline<>& each : keys | std::views::stride(10))
            co_await each([]() -> asio::awaitable<void> { co_return; });
    };
    finish(call_each());
    const auto scripts_in_a_heartbeat = [&] {
        store.command({"CONFIG", "RESETSTAT"});
        run_for(500ms);
        const std::string stats = store.command({"INFO", "commandstats"});
        const std::string_view label = "cmdstat_evalsha:calls=";
        return stats.contains(label) ? std::stoi(stats.substr(stats.find(label) + label.size())) / 10 : 1000;
    };
    CHECK(eventually([&] { return scripts_in_a_heartbeat() <= 18; }));

    node.network.set(relay::fault::resets_connections);
    REQUIRE(eventually([&] { return !node.fleet.is_connected(); }));
    node.network.set(relay::fault::none);
    const auto is_in_fleet = [](const bw::pipeline<>& each) {
        return each.describe().stages[1].reaches_fleet == true;
    };
    CHECK(eventually([&] { return std::ranges::all_of(keys, is_in_fleet); }, 3s));
    CHECK_NOTHROW(finish(call_each()));
}

TEST_CASE_FIXTURE(local_fleet, "instances that disagree about a limit or the quorum say so")
{
    add(2);
    run_for(3s);
    CHECK(!nodes[0].has_said("other options"));
    options.quorum = 0.9;
    quota_options.limit = 500;
    const fleet_node& odd = add();
    for (fleet_node& each : nodes)
        each.calls = fleet_node::service::well;
    CHECK(
        eventually([&] { return odd.has_said("here limit 500 per 1s, burst 500; there limit 100 per 1s"); }));
    CHECK(eventually([&] { return odd.has_said("here quorum 0.9"); }));
}

TEST_SUITE_END();
