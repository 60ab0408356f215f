// Every kind of store, and what can go wrong with it.

#include "local_fleet.hpp"
#include "support/loopback.hpp"
#include "support/scratch_file.hpp"

#include <breakwater/testing.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <doctest/doctest.h>

#include <ostream>

namespace {

struct rejoining_fleet : local_fleet {
    /// Whether an order that one instance gives reaches another.
    bool works()
    {
        const auto is_connected = [](const fleet_node& each) { return each.fleet.is_connected(); };
        const auto has_ordered = [&](auto give) {
            try {
                finish(std::invoke(give, nodes[0].fleet, "service"));
                return true;
            } catch (const boost::system::system_error&) {
                return false;
            }
        };
        return eventually([&] { return has_ordered(&bw::fleet::force_open); }, 20s) &&
               all_become(is_connected) && all_become(std::not_fn(&fleet_node::is_closed)) &&
               has_ordered(&bw::fleet::reset) && all_become(&fleet_node::is_closed);
    }

    void expect_reason(std::string_view words)
    {
        const bool has_said = eventually([&] { return nodes.back().has_said(words); });
        CHECK_MESSAGE(has_said, *nodes.back().log);
        CHECK(!nodes.back().has_said("hunter2"));
    }
};

struct cluster_node {
    scratch_file file;
    std::string bus_port = free_port();
    valkey_server server{{},
                         {},
                         {"--cluster-enabled", "yes", "--cluster-config-file", file.path, "--cluster-port",
                          bus_port, "--cluster-require-full-coverage", "no", "--dir",
                          std::filesystem::temp_directory_path()}};
};

} // namespace

TEST_SUITE_BEGIN("fleet_stores");

TEST_CASE_FIXTURE(rejoining_fleet, "a store that starts late, or is down for a while, is joined")
{
    store.kill();
    add(2);
    run_for(1s);
    store.start();
    CHECK(works());
    store.kill();
    run_for(2s);
    store.start();
    CHECK(works());
    store.command({"SCRIPT", "FLUSH"});
    CHECK(works());
}

TEST_CASE_FIXTURE(rejoining_fleet, "the store's name moves, and the old primary stays up as a replica")
{
    add(2);
    REQUIRE(works());
    const valkey_server next;
    store.command({"REPLICAOF", "127.0.0.1", free_port()});
    expect_reason("READONLY");
    for (fleet_node& each : nodes)
        each.network.point_at(next.port());
    CHECK(works());
}

TEST_CASE_FIXTURE(rejoining_fleet, "a store that is full is left alone until it has room")
{
    add(2).demand = 10;
    REQUIRE(works());
    store.command({"CONFIG", "SET", "maxmemory", "1"});
    expect_reason("OOM");
    const int before = nodes[1].admitted;
    run_for(1500ms);
    CHECK(nodes[1].admitted > before + 5);
    store.command({"CONFIG", "SET", "maxmemory", "0"});
    CHECK(works());
}

TEST_CASE_FIXTURE(rejoining_fleet, "the access that the manual lists is enough, and less is named")
{
    std::vector<std::string> rule{"ACL", "SETUSER", "fleet", "on", ">hunter2"};
    std::istringstream listed(R"(
// [acl]
~{breakwater}:* +hello +select +cluster|slots +script|load +evalsha +time +type +del +pexpire +xadd +xread
+hget +hmget +hgetall +hkeys +hlen +hset +hsetnx +hdel +zadd +zrem +zscore +zcard +zcount +zrangebyscore
+zremrangebyscore +scan
// [acl]
)");
    for (std::string word; listed >> word;)
        if (word.starts_with('~') || word.starts_with('+'))
            rule.push_back(word);
    REQUIRE(store.command(rule) == "+OK\r\n");
    config.username = "fleet";
    config.password = "hunter2";
    config.database_index = 3;
    add(2).demand = 10;
    CHECK(works());
    CHECK(!nodes[1].has_said("lost"));

    // The heartbeat still works without this one, which must not make instances reconnect without a pause.
    store.command({"ACL", "SETUSER", "fleet", "-zcount"});
    expect_reason("'zcount' command");
    store.command({"CONFIG", "RESETSTAT"});
    run_for(1s);
    const std::string stats = store.command({"INFO", "stats"});
    const std::string_view label = "total_connections_received:";
    CHECK(std::stoi(stats.substr(stats.find(label) + label.size())) < 30);

    store.command({"ACL", "SETUSER", "fleet", "-time"});
    expect_reason("'time' command");
    config.password = "hunter2 is not it";
    add();
    expect_reason("WRONGPASS");
}

TEST_CASE_FIXTURE(rejoining_fleet,
                  "a server that quotes the greeting does not get the password into an event")
{
    const valkey_server old({}, {}, {"--rename-command", "HELLO", ""});
    config.addr.port = old.port();
    config.password = "hunter2";
    add();
    expect_reason("unknown command");
}

TEST_CASE_FIXTURE(local_fleet, "a call on another context may outlast the fleet's own context")
{
    {
        asio::io_context home;
        const bw::fleet fleet{home, config};
        const auto guard = bw::pipeline_builder{home}
                               .circuit_breaker({.fleet = fleet})
                               .rate_limiter({.fleet = fleet})
                               .build();
        REQUIRE(eventually([&] { return home.run_for(50ms) != 0 && fleet.is_connected(); }));
        asio::co_spawn(context, guard([] { return bw::testing::sleep(1h); }), asio::detached);
        run_for(50ms);
    }
    CHECK_NOTHROW(run_for(50ms));
}

TEST_CASE_FIXTURE(rejoining_fleet, "it follows Sentinel's failover")
{
    const scratch_file dump;
    store.command({"CONFIG", "SET", "repl-diskless-sync-delay", "0"});
    const valkey_server replica({}, {},
                                {"--replicaof", "127.0.0.1", store.port(), "--dir", dump.path.parent_path(),
                                 "--dbfilename", dump.path.filename()});
    REQUIRE(eventually([&] { return store.command({"INFO", "replication"}).contains("state=online"); }));
    const scratch_file settings;
    const valkey_server sentinel(
        {}, {},
        {settings.write(
             "sentinel monitor main 127.0.0.1 " + store.port() +
             " 1\nsentinel down-after-milliseconds main 500\nsentinel failover-timeout main 2000\n"),
         "--sentinel"});
    options.sentinel = {{{"127.0.0.1", free_port()}, {"127.0.0.1", sentinel.port()}}, "main"};
    add(2);
    REQUIRE(works());
    REQUIRE(eventually([&] {
        return sentinel.command({"SENTINEL", "REPLICAS", "main"}).contains("master-link-status\r\n$2\r\nok");
    }));
    store.kill();
    CHECK(works());

    options.sentinel.master_name = "misspelt";
    options.sentinel.addresses.erase(options.sentinel.addresses.begin());
    add();
    expect_reason("no master named 'misspelt'");
}

TEST_CASE_FIXTURE(rejoining_fleet,
                  "in a Cluster it finds the node that has its keys, even when the first has gone")
{
    cluster_node first;
    const cluster_node owner;
    owner.server.command({"CLUSTER", "ADDSLOTSRANGE", "0", "16383"});
    first.server.command({"CLUSTER", "MEET", "127.0.0.1", owner.server.port(), owner.bus_port});
    config.addr.port = first.server.port();
    add(2);
    REQUIRE(works());
    first.server.kill();
    owner.server.command({"CLIENT", "KILL", "TYPE", "normal"});
    CHECK(works());
}

TEST_SUITE_END();
