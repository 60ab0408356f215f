// Instances of release 0.1.0 beside ours. The test runs that release's own scripts, as its instances would.

#include "local_fleet.hpp"

#include <doctest/doctest.h>

#include <fstream>
#include <ostream>
#include <sstream>

namespace {

struct mixed_fleet : local_fleet {
    /// The numbers that an old script gives, after whether anything was unreadable and since when.
    std::vector<double> run_old(const std::string& kind, const std::string& name, const std::string& id,
                                const std::vector<std::string>& arguments)
    {
        std::ostringstream script;
        script << std::ifstream(OLD_SCRIPTS "/shared.lua").rdbuf()
               << std::ifstream(OLD_SCRIPTS "/" + kind + ".lua").rdbuf();
        const std::string key = "{breakwater}:v1:" + kind;
        std::vector<std::string> words{"EVAL",
                                       script.str(),
                                       "4",
                                       key + ":state:" + name,
                                       key + ":members:" + name,
                                       key + ":claims:" + name,
                                       "{breakwater}:v1:changes",
                                       id,
                                       "2000"};
        words.append_range(arguments);
        const std::string reply = store.command(words);
        std::istringstream numbers(reply.substr(reply.find('\n') + 1));
        const std::vector<double> all{std::istream_iterator<double>(numbers), {}};
        REQUIRE_MESSAGE(all.size() > 2, reply);
        CHECK(all[0] == 0);
        return {all.begin() + 2, all.end()};
    }

    void old_order(const std::string& order)
    {
        run_old("breaker", "service", "", {"service", order, "0", "0", "0", "0", "0", "0", "0", "0"});
    }

    /// Gives the fleet's state, as an old instance that has this vote sees it.
    double old_heartbeat(const std::string& id, bool votes)
    {
        const auto reply = run_old("breaker", "service", id,
                                   {"service", "", old_epoch, "0.5", "3", "1000",
                                    votes && old_state < 2 ? "1" : "0", "0", "0", "0"});
        old_epoch = std::to_string(static_cast<std::int64_t>(reply[1]));
        return old_state = reply[0];
    }

    std::string old_epoch = "0";
    double old_state = 0;
};

} // namespace

TEST_SUITE_BEGIN("fleet_upgrade");

TEST_CASE_FIXTURE(mixed_fleet, "each obeys the other's orders")
{
    old_order("force");
    add().calls = fleet_node::service::well;
    run_for(500ms);
    CHECK(nodes[0].reached_service == 0);
    old_order("reset");
    CHECK(all_become(&fleet_node::is_closed));
    run_for(1s);
    CHECK(old_heartbeat("old", false) == 1);

    finish(nodes[0].fleet.force_open("service"));
    CHECK(old_heartbeat("old", false) == 3);
    // An old instance takes an empty store for one that has no order.
    store.command({"FLUSHALL"});
    CHECK(old_heartbeat("old", false) == 0);
    CHECK(eventually([&] { return old_heartbeat("old", false) == 3; }));
    old_order("reset");
    CHECK(all_become(&fleet_node::is_closed));
}

TEST_CASE_FIXTURE(mixed_fleet, "their votes add up, and trials close the fleet for both")
{
    add(2).calls = fleet_node::service::well;
    nodes[0].calls = fleet_node::service::failing;
    CHECK(eventually([&] { return old_heartbeat("old", true) == 2; }));
    CHECK(eventually([&] { return !nodes[1].is_closed(); }));
    CHECK(eventually([&] { return old_heartbeat("old", false) == 1; }));
}

TEST_CASE_FIXTURE(mixed_fleet, "they draw on one bucket")
{
    double leased_by_old = 0;
    const auto old_lease = [&] {
        leased_by_old += run_old("quota", "quota", "old", {"10", "100", "0", "0", "0", "0.1", "2000"})[0];
    };
    const bw::time_point began = bw::clock_type::now();
    for (int i = 0; i < 20; ++i)
        old_lease();
    add(2).demand = 200;
    while (bw::clock_type::now() < began + 3s) {
        run_for(50ms);
        old_lease();
    }
    CHECK(leased_by_old + nodes[1].admitted <= 100 + ((bw::clock_type::now() - began) / 10ms));
    CHECK(leased_by_old > 70);
    CHECK(nodes[1].admitted > 20);
}

TEST_SUITE_END();
