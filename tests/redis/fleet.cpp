#include "test_fleet.hpp"

#include <doctest/doctest.h>

#include <ostream>
#include <thread>

namespace {

using namespace std::chrono_literals;
using std::this_thread::sleep_for;

enum state : long long { is_closed, is_open };

constexpr const char* breaker_state = "{breakwater}:v1:breaker:state:service {\r\n}";

constexpr std::string_view stored_new = "$1\r\n0\r\n";
constexpr std::string_view stored_closed = "$1\r\n1\r\n";
constexpr std::string_view stored_open = "$1\r\n2\r\n";

std::string stored_state(const test_fleet& fleet)
{
    return fleet.store.command({"HGET", breaker_state, "state"});
}

/// Trips instances `[0, how_many)`, and then stops their traffic.
void trip(test_fleet& fleet, int how_many)
{
    for (int i = 0; i < how_many; ++i) {
        fleet.tell(i, "trip");
        fleet.tell(i, "service idle");
    }
}

} // namespace

TEST_SUITE_BEGIN("fleet");

TEST_CASE("a minority cannot open the others, and a crashed instance's vote expires")
{
    test_fleet fleet(5);
    fleet.tell_all("service well");
    trip(fleet, 2);
    sleep_for(600ms);
    CHECK(fleet.tell(4)["state"] == is_closed);

    fleet.kill(0);
    sleep_for(2600ms);
    fleet.tell(1, "trip");
    sleep_for(600ms);
    CHECK(fleet.tell(3)["state"] == is_closed);
    fleet.tell(2, "trip");
    CHECK(fleet.eventually([&] { return fleet.tell(3)["state"] != is_closed; }));
}

TEST_CASE("failed trials of two instances open all again, and an instance has one slot at a time")
{
    test_fleet fleet(4);
    trip(fleet, 3);
    REQUIRE(fleet.all_become("state", is_open));
    const long long first_opened = fleet.tell(3)["opened_at_us"];
    fleet.tell(0, "service down");
    fleet.tell(1, "service down");
    CHECK(fleet.eventually([&] { return fleet.tell(3)["opened_at_us"] > first_opened; }));

    fleet.tell(1, "service idle");
    const long long before = fleet.tell(0, "service hung")["trials"];
    REQUIRE(fleet.eventually([&] { return fleet.tell(0)["trials"] > before; }));
    sleep_for(500ms);
    CHECK(fleet.tell(0)["trials"] == before + 1);
}

TEST_CASE("an operator's order reaches every instance, and those that come later")
{
    test_fleet fleet(2);
    fleet.tell(0, "force");
    fleet.add();
    REQUIRE(fleet.all_become("state", is_open));
    sleep_for(1500ms);
    CHECK(fleet.sum("state") == 3 * is_open);
    fleet.tell(2, "reset_alone");
    CHECK(fleet.all_become("state", is_open));
    SUBCASE("until it is lifted")
    {
        fleet.tell(1, "reset");
    }
    SUBCASE("or, while the store is gone, until each is reset by itself")
    {
        fleet.store.kill();
        REQUIRE(fleet.all_become("connected", 0));
        fleet.tell_all("reset_alone");
    }
    CHECK(fleet.all_become("state", is_closed));
}

TEST_CASE("instances that are reset one by one do not leave the store open behind them")
{
    test_fleet fleet(2);
    trip(fleet, 2);
    REQUIRE(fleet.eventually([&] { return stored_state(fleet) == stored_open; }));
    fleet.tell_all("reset_alone");
    fleet.tell_all("service well");
    CHECK(fleet.eventually([&] { return stored_state(fleet) == stored_closed; }));
    CHECK(fleet.all_become("state", is_closed));
}

TEST_CASE("a store that goes back to a snapshot does not bring back an order that was lifted")
{
    test_fleet fleet(2);
    fleet.tell(0, "force");
    REQUIRE(fleet.all_become("state", is_open));
    fleet.store.command({"COPY", breaker_state, "snapshot"});
    fleet.tell(0, "reset");
    REQUIRE(fleet.all_become("state", is_closed));
    fleet.tell_all("service well");
    fleet.store.command({"RENAME", "snapshot", breaker_state});
    CHECK(fleet.eventually([&] { return stored_state(fleet) == stored_new; }));
    sleep_for(600ms);
    CHECK(fleet.sum("failed") == 0);
    trip(fleet, 2);
    CHECK(fleet.eventually([&] { return stored_state(fleet) == stored_open; }));
}

TEST_CASE("with the store frozen, each carries on with its own breaker and its share, and rejoins")
{
    test_fleet fleet(3);
    fleet.tell(0, "demand 2000");
    sleep_for(4s);
    fleet.store.freeze();
    REQUIRE(fleet.all_become("connected", 0));
    CHECK(fleet.sum("fleet_lost") >= 6);

    fleet.tell(1, "demand 2000");
    sleep_for(500ms);
    const auto began = std::chrono::steady_clock::now();
    const long long busy = fleet.tell(0)["admitted"];
    const long long all = fleet.sum("admitted");
    sleep_for(1s);
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
    CHECK(static_cast<double>(fleet.tell(0)["admitted"] - busy) > 700 * seconds);
    CHECK(static_cast<double>(fleet.sum("admitted") - all) < 1100 * seconds);

    CHECK(fleet.tell(2, "trip")["state"] == is_open);
    fleet.tell(2, "service well");
    CHECK(fleet.all_become("state", is_closed));
    fleet.store.thaw();
    CHECK(fleet.all_become("connected", 1));
}

TEST_CASE("instances that recover while the store is frozen close it when they rejoin")
{
    test_fleet fleet(2);
    trip(fleet, 2);
    REQUIRE(fleet.eventually([&] { return stored_state(fleet) == stored_open; }));
    fleet.store.freeze();
    REQUIRE(fleet.all_become("connected", 0));
    fleet.tell_all("service well");
    REQUIRE(fleet.all_become("state", is_closed));
    fleet.store.thaw();
    CHECK(fleet.eventually([&] { return stored_state(fleet) == stored_closed; }));
}

TEST_CASE("a flushed or restarted store neither closes an open breaker nor opens the fleet for one vote")
{
    test_fleet fleet(3);
    trip(fleet, 1);
    SUBCASE("flushed")
    {
        fleet.store.command({"FLUSHALL"});
    }
    SUBCASE("restarted")
    {
        fleet.store.kill();
        fleet.store.start();
    }
    sleep_for(2s);
    REQUIRE(fleet.all_become("connected", 1));
    CHECK(fleet.sum("fleet_lost") >= 6);
    CHECK(fleet.tell(0)["state"] != is_closed);
    CHECK(fleet.tell(2)["state"] == is_closed);
    fleet.tell(1, "trip");
    CHECK(fleet.eventually([&] { return fleet.tell(2)["state"] != is_closed; }));
}

TEST_CASE("the first instance back after a flush leaves tokens for the others")
{
    test_fleet fleet(4);
    fleet.store.command({"FLUSHALL"});
    REQUIRE(fleet.eventually(
        [&] { return fleet.store.command({"ZCARD", "{breakwater}:v1:quota:members:service"}) == ":4\r\n"; }));
    // Each still holds its 50. One that took itself for the whole fleet would lease 150 more.
    const char* tokens_granted = "return tonumber(redis.call('HGET', KEYS[1], 'recent'))";
    const auto reply =
        fleet.store.command({"EVAL", tokens_granted, "1", "{breakwater}:v1:quota:state:service"});
    CHECK(std::stoi(reply.substr(1)) < 50);
}

TEST_CASE(
    "all but the orders expire, format version 1 is read, and what cannot be read is reported and ignored")
{
    test_fleet fleet(2);
    fleet.tell_all("service well");
    const char* count_lasting =
        "local n = 0 for _, k in ipairs(redis.call('KEYS', '*')) do "
        "if redis.call('PTTL', k) < 0 or not k:find('^{breakwater}:v1:') then n = n + 1 end end return n";
    fleet.store.command(
        {"HSET", breaker_state, "state", "3", "epoch", "1700000000000", "open_until", "1700000000000"});
    CHECK(fleet.all_become("state", is_open));
    fleet.tell(0, "reset");
    CHECK(fleet.all_become("state", is_closed));
    CHECK(fleet.store.command({"EVAL", count_lasting, "0"}) == ":1\r\n");
    CHECK(fleet.store.command({"PTTL", "{breakwater}:v1:orders"}) == ":-1\r\n");
    CHECK(fleet.sum("fleet_bad_value") == 0);

    fleet.store.command({"HSET", breaker_state, "state", "open", "epoch", "nan"});
    fleet.store.command({"SET", "{breakwater}:v1:quota:state:service", "junk"});
    CHECK(fleet.eventually([&] { return fleet.sum("fleet_bad_value") == 2; }));
    CHECK(fleet.sum("state") == 2 * is_closed);
    CHECK(fleet.sum("connected") == 2);
}

TEST_CASE("a wrong password is a lost store, and is in no event")
{
    test_fleet fleet(1);
    fleet.add("hunter2 is not it");
    fleet.tell(1, "service well");
    CHECK(
        fleet.eventually([&] { return fleet.tell(1)["fleet_lost"] == 2 && fleet.tell(1)["succeeded"] > 0; }));
    auto figures = fleet.tell(1);
    CHECK(figures["failed"] == 0);
    CHECK(figures["secrets"] == 0);
}

TEST_SUITE_END();
