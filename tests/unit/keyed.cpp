#include "support/service.hpp"

#include <stdexcept>

namespace {

struct keyed_world : world {
    bw::keyed<bw::circuit_breaker> with_room(int keys)
    {
        return bw::keyed{[this](std::string_view) { return bw::circuit_breaker{ex, small_breaker()}; },
                         {.max_keys = keys}};
    }

    void trip_key(const bw::keyed<bw::circuit_breaker>& breakers, std::string_view key)
    {
        start(breakers(fails(), {.key = key}));
        start(breakers(fails(), {.key = key}));
    }
};

} // namespace

TEST_SUITE_BEGIN("keyed");

TEST_CASE_FIXTURE(keyed_world, "each key has its own breaker, trials and all")
{
    const auto breakers = with_room(10);
    const auto guarded = bw::pipeline_builder{ex}.add(breakers).timeout(1s).build();
    const auto call = [] { return gives(1); };
    trip_key(breakers, "a");
    CHECK(start(guarded(call, {.key = "a"}))->details().retry_after == 10s);
    CHECK(start(guarded(call, {.key = "b"}))->value == 1);
    CHECK(guarded.describe().stages.at(0).open_keys == 1);
    time.advance(10s);
    CHECK(start(guarded(call, {.key = "a"}))->value == 1);
    CHECK(breakers.find("a")->state() == circuit_state::closed);
    CHECK_THROWS_AS(std::rethrow_exception(start(guarded(call))->exception), std::logic_error);
}

TEST_CASE_FIXTURE(keyed_world, "its size is bounded, and eviction spares keys that are open or in use")
{
    const auto breakers = with_room(100);
    trip_key(breakers, "K");
    start(breakers(fails(), {.key = "L"}));
    start(breakers(fails(1s), {.key = "L"}));
    int served = 0;
    // One at a time, since a key whose call has not ended is in use.
    for (int i = 0; i < 10'000; ++i)
        served += start(breakers(gives(1), {.key = std::to_string(i)}))->value.value_or(0);
    CHECK(served == 10'000);
    time.advance(1s);
    CHECK(breakers.all().size() == 100);
    CHECK(breakers.find("K")->state() == circuit_state::open);
    CHECK(breakers.find("L")->state() == circuit_state::open);
    CHECK(!breakers.find("0"));
}

TEST_CASE_FIXTURE(keyed_world, "when every breaker is spared, a new key is served and displaces none")
{
    const auto breakers = with_room(2);
    trip_key(breakers, "a");
    start(breakers(hangs(), {.key = "b"}));
    CHECK(start(breakers(gives(1), {.key = "c"}))->value == 1);
    CHECK(!breakers.find("c"));
    CHECK(start(breakers(gives(1), {.key = "a"}))->details().cause.code == broken);
    time.advance(10s);
    CHECK(start(breakers(gives(1), {.key = "c"}))->value == 1);
    CHECK(breakers.find("c"));
}

TEST_CASE_FIXTURE(world, "a dead host that is seldom called opens, because keys with no failures go first")
{
    const bw::keyed breakers{[this](std::string_view) { return bw::circuit_breaker{ex}; }, {.max_keys = 64}};
    for (int round = 0; round < 5; ++round) {
        CHECK(start(breakers(fails(), {.key = "dead"}))->code() == broken);
        for (int host = 0; host < 200; ++host)
            start(breakers(gives(1), {.key = std::to_string((round * 200) + host)}));
    }
    CHECK(start(breakers(gives(1), {.key = "dead"}))->code() == bw::errc::circuit_open);
}

TEST_CASE_FIXTURE(world, "a key that tripped long ago is not counted as open")
{
    const bw::keyed breakers{[this](std::string_view) { return bw::circuit_breaker{ex}; }};
    for (int i = 0; i < 5; ++i)
        start(breakers(fails(), {.key = "a"}));
    CHECK(breakers.describe().stages[0].open_keys == 1);
    time.advance(24h);
    start(breakers(gives(1), {.key = "a"}));
    CHECK(breakers.describe().stages[0].open_keys == 0);
}

TEST_CASE_FIXTURE(world, "eviction does not refill a tenant's quota")
{
    const bw::keyed quotas{[&](std::string_view) { return bw::rate_limiter{ex, {.limit = 1}}; },
                           {.max_keys = 1}};
    CHECK(start(quotas(gives(1), {.key = "a"}))->value == 1);
    CHECK(start(quotas(gives(1), {.key = "b"}))->code() == bw::errc::too_many_keys);
    CHECK(start(quotas(gives(1), {.key = "a"}))->code() == bw::errc::rate_limited);
    time.advance(1s);
    CHECK(start(quotas(gives(1), {.key = "b"}))->value == 1);
}

TEST_CASE_FIXTURE(world, "each key has its own queue")
{
    const bw::keyed seats{
        [&](std::string_view) { return bw::bulkhead{ex, {.max_concurrent = 1, .max_queued = 1}}; }};
    service backend{*this, healthy(1s)};
    for (const char* key : {"a", "a", "b"})
        start(seats(backend.call(), {.key = key}));
    time.run();
    CHECK(backend.starts == times{0s, 0s, 1s});
}

TEST_CASE_FIXTURE(world, "the function that makes a key's policy may look at the others, or throw")
{
    std::vector<std::size_t> others;
    const bw::keyed<bw::circuit_breaker> breakers{[&](std::string_view key) {
        if (key == "bad")
            throw std::out_of_range("no such host");
        CHECK(!breakers.find(key));
        CHECK(breakers.describe().stages.at(0).in_use == others.size());
        others.push_back(breakers.all().size());
        return bw::circuit_breaker{ex};
    }};
    CHECK(start(breakers(gives(1), {.key = "a"}))->value == 1);
    CHECK_THROWS_AS(std::rethrow_exception(start(breakers(gives(1), {.key = "bad"}))->exception),
                    std::out_of_range);
    CHECK(start(breakers(gives(1), {.key = "b"}))->value == 1);
    CHECK(others == std::vector<std::size_t>{0, 1});
}

TEST_SUITE_END();
