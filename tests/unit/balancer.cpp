#include "support/load.hpp"

#include <map>
#include <set>

namespace {

/// Replicas that answer in 10 ms, unless they have been given another script.
struct replica_world : world {
    using names = std::vector<std::string>;

    static names numbered(int count)
    {
        names all;
        for (int i = 0; i < count; ++i)
            all.push_back("r" + std::to_string(i));
        return all;
    }

    auto call()
    {
        return [this](bw::attempt current) {
            const std::string name(current.endpoint);
            sent_to.push_back(name);
            const int number = ++attempts[name];
            const auto own = scripts.find(name);
            return own != scripts.end() ? own->second(number) : gives(1, 10ms);
        };
    }

    /// Forgets earlier attempts, and makes `at_once` calls every 10 ms.
    template <class Guard>
    load offer(const Guard& guard, bw::duration length, const bw::call_options& options = {}, int at_once = 1)
    {
        attempts.clear();
        sent_to.clear();
        load calls(*this, length, 10ms, at_once, [&] { return guard(call(), options); });
        time.advance(1s);
        return calls;
    }

    bw::pipeline<> with_retry(const bw::balancer& replicas)
    {
        return bw::pipeline_builder{ex, "p"}.retry().balancer(replicas).timeout(500ms).build();
    }

    static bw::endpoint_summary summary_of(const bw::balancer& replicas)
    {
        return replicas.describe().stages.at(0).endpoints.value();
    }

    /// Where each of some keys goes.
    names homes_of_keys(const bw::balancer& replicas, int keys)
    {
        sent_to.clear();
        for (int i = 0; i < keys; ++i)
            finish(replicas(call(), {.key = "user " + std::to_string(i)}));
        return sent_to;
    }

    std::map<std::string, service::script> scripts;
    std::map<std::string, int> attempts;
    names sent_to;
};

service::script failing_in_ten(int failures)
{
    return [failures](int number) { return (number * 7) % 10 < failures ? fails(10ms) : gives(1, 10ms); };
}

} // namespace

TEST_SUITE_BEGIN("balancer");

TEST_CASE_FIXTURE(replica_world, "healthy endpoints share calls in proportion to their weights")
{
    const bw::balancer replicas{ex, {"a", {"b", 3}, "c"}};
    for (const int at_once : {1, 20}) {
        CHECK(offer(replicas, 10000ms / at_once, {}, at_once).share_served() == 1);
        CHECK(attempts["b"] == doctest::Approx(600).epsilon(0.15));
        CHECK(attempts["a"] == doctest::Approx(200).epsilon(0.25));
    }
}

TEST_CASE_FIXTURE(replica_world, "a retry or a hedge goes to an endpoint that the call has not tried")
{
    const bw::balancer replicas{ex, numbered(4)};
    const auto each_goes_elsewhere = [&](const auto& guard, const auto& guarded_call) {
        for (int i = 0; i < 4; ++i) {
            sent_to.clear();
            finish(guard(guarded_call));
            CHECK(sent_to.size() == 4);
            CHECK(std::set(sent_to.begin(), sent_to.end()).size() == 4);
        }
    };
    const bw::retry retry{ex, plain_retry(4, 1ms)};
    const bw::hedge hedge{ex, {.after = 1ms, .max_attempts = 4}};
    const auto nested = [&] { return replicas(call()); };
    SUBCASE("hedges")
    {
        each_goes_elsewhere(bw::pipeline_builder{ex}.hedge(hedge).balancer(replicas).build(), call());
        each_goes_elsewhere(hedge, nested);
    }
    for (const std::string& each : numbered(4))
        scripts[each] = failing();
    SUBCASE("retries")
    {
        each_goes_elsewhere(bw::pipeline_builder{ex}.retry(retry).balancer(replicas).build(), call());
    }
    SUBCASE("retries that are stacked by hand")
    {
        each_goes_elsewhere(retry, nested);
    }
}

TEST_CASE_FIXTURE(replica_world, "once every endpoint has been tried, a retry goes to one of them again")
{
    scripts["a"] = [](int number) { return number == 1 ? fails() : gives(7); };
    CHECK(finish(with_retry(bw::balancer{ex, {"a"}})(call()))->value == 7);
}

TEST_CASE_FIXTURE(replica_world,
                  "an endpoint that fails fast attracts no traffic, however busy the others are")
{
    scripts["r0"] = failing();
    scripts["r1"] = scripts["r2"] = healthy(500ms);
    const bw::balancer replicas{ex, numbered(3)};
    CHECK(offer(replicas, 5s, {}, 2).share_served() > 0.98);
}

TEST_CASE_FIXTURE(replica_world,
                  "a dead endpoint is ejected, is tried ever more seldom, and starts slowly when it is back")
{
    const bw::balancer replicas{ex, numbered(2)};
    const bw::registry registry{ex};
    const auto guarded = registry.add(with_retry(replicas));
    std::vector<std::string> changes;
    registry.on_event([&](const bw::event& happened) {
        if (happened.change)
            changes.push_back(to_string(happened));
    });
    scripts["r0"] = failing();
    CHECK(offer(guarded, 15s).share_served() == 1);
    CHECK(changes.at(0) == "p: balancer[r0]: closed -> open (failure share)");
    CHECK(summary_of(replicas).sickest.at(0).name == "r0");
    CHECK(summary_of(replicas).ejected == 1);

    bw::duration longest{};
    for (int i = 0; i < 3000; ++i, time.advance(100ms)) {
        start(guarded(call()));
        longest = std::max(longest, summary_of(replicas).sickest.at(0).next_trial_in.value_or(0s));
    }
    CHECK(longest > 20s);
    CHECK(longest <= 30s);

    scripts.clear();
    while (summary_of(replicas).ejected != 0)
        finish(guarded(call()));
    offer(guarded, 2s);
    CHECK(attempts["r0"] < 40);
    time.advance(10s);
    offer(guarded, 2s);
    CHECK(attempts["r0"] > 75);
}

TEST_CASE_FIXTURE(replica_world, "trials and probes are repeatable calls, unless there are none")
{
    const bw::balancer replicas{ex, numbered(2)};
    const auto guarded = with_retry(replicas);
    scripts["r0"] = failing();
    offer(guarded, 1s);
    int number = 0;
    const load mixed(*this, 60s, 50ms, 1,
                     [&] { return guarded(call(), {.repeatable = ++number % 20 == 0}); });
    time.advance(1s);
    CHECK(mixed.share_served() == 1);
    CHECK(summary_of(replicas).ejected == 1);

    scripts.clear();
    time.advance(30s);
    offer(guarded, 1s, {.repeatable = false});
    CHECK(summary_of(replicas).ejected == 0);
}

TEST_CASE_FIXTURE(replica_world, "an endpoint that hangs is ejected even when hedges hide it")
{
    const bw::balancer replicas{ex, numbered(3)};
    const auto guarded = bw::pipeline_builder{ex}.hedge({.after = 30ms}).balancer(replicas).build();
    SUBCASE("after it has been well")
    {
        offer(guarded, 2s);
    }
    SUBCASE("from the start") {}
    scripts["r0"] = hanging();
    CHECK(offer(guarded, 25s).share_served() == 1);
    CHECK(summary_of(replicas).ejected == 1);
    CHECK(attempts["r0"] < 50);
}

TEST_CASE_FIXTURE(replica_world, "an endpoint that hangs gets few calls even with no timeout")
{
    const bw::balancer replicas{ex, numbered(3)};
    offer(replicas, 1s, {}, 5);
    scripts["r0"] = hanging();
    offer(replicas, 5s, {}, 5);
    CHECK(attempts["r0"] < 10);
    CHECK(summary_of(replicas).avoided == 1);
}

TEST_CASE_FIXTURE(replica_world, "an attempt that is abandoned keeps its endpoint, and counts against it")
{
    const bw::balancer replicas{ex, {"the first endpoint, whose name is long"}};
    const bw::timeout limit{ex, 100ms, {.abandon = true}};
    auto stack = bw::pipeline_builder{ex};
    SUBCASE("inside the balancer")
    {
        stack.balancer(replicas).timeout(limit);
    }
    SUBCASE("around the balancer")
    {
        stack.timeout(limit).balancer(replicas);
    }
    const auto read_late = [](std::string_view endpoint, names& into) -> awaitable<int> {
        co_await sleep(10s);
        into.emplace_back(endpoint);
        co_return 1;
    };
    const auto guarded = stack.build();
    for (int i = 0; i < 10; ++i)
        finish(guarded([&](bw::attempt current) { return deaf(read_late(current.endpoint, sent_to)); }));
    CHECK(summary_of(replicas).ejected == 1);
    CHECK(summary_of(replicas).sickest.at(0).in_flight == 10);
    replicas.set_endpoints({"another"});
    time.run();
    CHECK(sent_to == names(10, "the first endpoint, whose name is long"));
}

TEST_CASE_FIXTURE(replica_world, "errors that all endpoints share eject none of them")
{
    const bw::balancer replicas{ex, numbered(4)};
    for (const std::string& each : numbered(4))
        scripts[each] = failing_in_ten(7);
    CHECK(offer(replicas, 20s).share_served() == doctest::Approx(0.3).epsilon(0.02));
    CHECK(summary_of(replicas).ejected == 0);
}

TEST_CASE_FIXTURE(replica_world, "when all are down it fails fast, and they come back together")
{
    const bw::balancer replicas{ex, numbered(4)};
    for (const std::string& each : numbered(4))
        scripts[each] = failing();
    offer(replicas, 5s);
    CHECK(offer(replicas, 60s).ended_with(bw::errc::circuit_open) > 5900);
    started<> refused = start(replicas(call()));
    while (refused->code() != bw::errc::circuit_open)
        refused = start(replicas(call()));
    CHECK(refused->details().cause.code == broken);
    CHECK(refused->details().retry_after <= 10s);
    CHECK(refused->details().policy == "balancer");

    scripts.clear();
    offer(replicas, 11s);
    CHECK(summary_of(replicas).serving == 4);
}

TEST_CASE_FIXTURE(replica_world, "when the last endpoint goes, one that was ejected long ago is soon tried")
{
    const bw::balancer replicas{ex, numbered(2)};
    const auto guarded = with_retry(replicas);
    scripts["r0"] = failing();
    while (summary_of(replicas).sickest.at(0).next_trial_in < 20s)
        offer(guarded, 100ms);
    scripts = {{"r1", failing()}};
    offer(guarded, 2s);
    CHECK(offer(guarded, 1s).share_served() == 1);
}

TEST_CASE_FIXTURE(replica_world,
                  "a new list keeps the state of those that stay, and lets calls to the rest finish")
{
    const bw::balancer replicas{ex, numbered(2)};
    scripts = {{"r0", failing()}, {"r1", healthy(5s)}};
    offer(replicas, 15s);
    const auto running = start(replicas(call(), {.repeatable = false}));
    REQUIRE(sent_to.back() == "r1");
    replicas.set_endpoints({"new", "r0"});
    CHECK(summary_of(replicas).sickest.at(0).name == "r0");
    CHECK(summary_of(replicas).ejected == 1);
    CHECK(offer(replicas, 5s, {.repeatable = false}).share_served() == 1);
    CHECK(attempts["new"] == 500);
    CHECK(running->value.has_value());
}

TEST_CASE_FIXTURE(replica_world, "a new endpoint starts slowly")
{
    const bw::balancer replicas{ex, numbered(2)};
    replicas.set_endpoints(numbered(3));
    offer(replicas, 1s, {}, 6);
    CHECK(attempts["r2"] > 5);
    CHECK(attempts["r2"] < 100);
    time.advance(10s);
    offer(replicas, 1s, {}, 6);
    CHECK(attempts["r2"] > 170);
}

TEST_CASE_FIXTURE(replica_world, "an empty list refuses calls, and a bad list is refused")
{
    const bw::balancer replicas{ex, names()};
    const auto refused = start(with_retry(replicas)(call()));
    CHECK(refused->code() == bw::errc::no_endpoints);
    CHECK(refused->details().kind == bw::ending::rejection);

    replicas.set_endpoints({"a"});
    CHECK(refusal_of([&] { replicas.set_endpoints({"b", "c", "b"}); }) ==
          "breakwater: balancer: endpoints[2] is 'b' again, but must be different from the others");
    CHECK(refusal_of([&] {
              replicas.set_endpoints({""});
          }).ends_with("endpoints[0] is empty, but must be a name"));
    CHECK(refusal_of([&] {
              bw::balancer(ex, {{"b", 0}});
          }).ends_with("weight is 0, but must be from 1 to 1000"));
    CHECK(refusal_of([&] { replicas.set_endpoints(numbered(10'001)); }).ends_with("up to 10000"));
    CHECK(finish(replicas(call()))->value == 1);
    CHECK(sent_to == names{"a"});
}

TEST_CASE_FIXTURE(replica_world, "a backup serves only while the primaries cannot")
{
    const bw::balancer replicas{ex, {"a", "b", {"spare", 1, bw::endpoint_group::backup}}};
    const auto guarded = with_retry(replicas);
    CHECK(to_string(replicas.describe()).ends_with("balancer: 3 endpoints, 1 as backup\n"));
    scripts["a"] = failing();
    CHECK(offer(guarded, 15s).share_served() == 1);
    CHECK(attempts["spare"] == 0);

    scripts["b"] = failing();
    CHECK(offer(guarded, 2s).share_served() > 0.8);
    CHECK(offer(guarded, 5s).share_served() == 1);
    CHECK(attempts["spare"] == 500);

    scripts.clear();
    offer(guarded, 31s);
    offer(guarded, 2s);
    CHECK(attempts["spare"] == 0);
}

TEST_CASE_FIXTURE(replica_world, "with affinity a key stays with its endpoint, and a new list moves few keys")
{
    const bw::balancer replicas{ex, numbered(5), {.affinity = true, .slow_start = 0s}};
    const names before = homes_of_keys(replicas, 500);
    for (const std::string& each : numbered(5))
        CHECK(attempts[each] == doctest::Approx(100).epsilon(0.3));
    CHECK(homes_of_keys(replicas, 500) == before);

    names reversed = numbered(6);
    std::ranges::reverse(reversed);
    replicas.set_endpoints(reversed);
    const names after = homes_of_keys(replicas, 500);
    for (std::size_t i = 0; i < after.size(); ++i)
        CHECK((after[i] == before[i] || after[i] == "r5"));
    CHECK(attempts["r5"] == doctest::Approx(83).epsilon(0.3));
}

TEST_CASE_FIXTURE(replica_world, "affinity gives way while the key's endpoint is sick")
{
    const bw::balancer replicas{ex, numbered(4), {.affinity = true}};
    const auto guarded = with_retry(replicas);
    offer(guarded, 1s);
    offer(guarded, 1s, {.key = "k"});
    const std::string home = sent_to.at(0);
    CHECK(attempts[home] == 100);
    SUBCASE("failing")
    {
        scripts[home] = failing();
    }
    SUBCASE("hanging")
    {
        scripts[home] = hanging();
    }
    SUBCASE("slow")
    {
        scripts[home] = healthy(200ms);
    }
    CHECK(offer(guarded, 20s, {.key = "k"}).share_served() == 1);
    CHECK(attempts[home] < 100);
    scripts.clear();
    offer(guarded, 45s, {.key = "k"});
    offer(guarded, 1s, {.key = "k"});
    CHECK(attempts[home] == 100);
}

TEST_CASE_FIXTURE(replica_world, "a permanent failure shows a healthy endpoint, and nothing of its latency")
{
    const bw::balancer replicas{ex, {"a"}, {.healthy_when = [](const bw::failure&) { return true; }}};
    scripts["a"] = failing(1ms);
    CHECK(offer(replicas, 1s).ended_with(broken) == 100);
    CHECK(summary_of(replicas).sickest.at(0).latency == 0s);
    replicas.update(bw::balancer_options());
    CHECK(offer(replicas, 2s).ended_with(bw::errc::circuit_open) > 100);
}

TEST_CASE_FIXTURE(replica_world, "a description of many endpoints is bounded")
{
    const bw::balancer replicas{ex, numbered(2000)};
    CHECK(offer(replicas, 1s).share_served() == 1);
    CHECK(summary_of(replicas).serving == 2000);
    CHECK(summary_of(replicas).sickest.size() == 32);
}

TEST_SUITE_END();
