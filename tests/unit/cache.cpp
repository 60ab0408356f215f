#include "support/load.hpp"

#include <stdexcept>

namespace {

struct cache_world : world {
    started<> ask(std::string_view key = "a") { return start(cache(backend.call(), {.key = key})); }

    bool is_down = false;
    service backend{*this, [this](int number) { return is_down ? fails(100ms) : gives(number, 100ms); }};
    bw::cache<int> cache{ex, {.max_entries = 2, .fresh_for = 10s, .stale_for = 60s, .max_waiting = 3}};

    std::optional<int> get(std::string_view key = "a")
    {
        return finish(cache(backend.call(), {.key = key}))->value;
    }
};

} // namespace

TEST_SUITE_BEGIN("cache");

TEST_CASE_FIXTURE(cache_world, "a value is served while it is fresh, for its own key")
{
    CHECK(get() == 1);
    time.advance(10s - 1ns);
    CHECK(get() == 1);
    time.advance(1ns);
    CHECK(get() == 2);
    CHECK(get("b") == 3);
}

TEST_CASE_FIXTURE(cache_world, "the least recently used goes first")
{
    for (const char* key : {"a", "b", "a", "c"})
        get(key);
    CHECK(get("a") == 1);
    CHECK(get("b") == 4);
    CHECK(cache.describe().stages.at(0).in_use == 2);
}

TEST_CASE_FIXTURE(cache_world, "the last good value replaces a failure, for a while")
{
    get();
    is_down = true;
    time.advance(69s);
    CHECK(get() == 1);
    time.advance(1s);
    CHECK(finish(cache(backend.call(), {.key = "a"}))->code() == broken);
    is_down = false;
    CHECK(get() == 4);
}

TEST_CASE_FIXTURE(cache_world, "concurrent calls on a key")
{
    const std::vector calls{ask(), ask(), ask(), ask()};
    SUBCASE("share one call, and are bounded")
    {
        CHECK(ask()->code() == bw::errc::bulkhead_full);
        time.run();
        CHECK(std::ranges::all_of(calls, [](const auto& call) { return call->value == 1; }));
        CHECK(backend.calls() == 1);
    }
    SUBCASE("are not failed by a waiter's cancellation")
    {
        cancel(*calls[1]);
        time.run();
        CHECK(calls[1]->code() == aborted);
        CHECK(calls[3]->value == 1);
    }
    SUBCASE("nor by that of the one who makes the call")
    {
        calls[1]->cancel();
        cancel(*calls[0]);
        time.run();
        CHECK(calls[0]->code() == aborted);
        CHECK(calls[2]->value == 2);
        CHECK(calls[3]->value == 2);
        CHECK(backend.calls() == 2);
    }
    SUBCASE("share a load that began before an erasure, which later calls neither share nor find")
    {
        cache.erase("a");
        const auto later = ask();
        CHECK(backend.calls() == 2);
        time.run();
        CHECK(calls[0]->value == 1);
        CHECK(calls[3]->value == 1);
        CHECK(later->value == 2);
        CHECK(get() == 2);
        cache.clear();
        CHECK(get() == 3);
    }
}

TEST_CASE_FIXTURE(cache_world, "waiters share a failure, but not another caller's deadline")
{
    is_down = true;
    const std::vector failed{ask(), ask()};
    time.run();
    CHECK(failed[1]->code() == broken);
    CHECK(backend.calls() == 1);

    is_down = false;
    const auto impatient = start(cache(backend.call(), {.deadline = time.now() + 50ms, .key = "a"}));
    const auto patient = ask();
    time.run();
    CHECK(impatient->code() == bw::errc::timed_out);
    CHECK(patient->value == 3);
}

TEST_CASE_FIXTURE(cache_world, "a value that is a failure is not kept")
{
    const auto guarded =
        bw::pipeline_builder{ex}.fail_if<int>([](int value) { return value == 1; }).cache().build();
    CHECK(finish(guarded(backend.call(), {.key = "a"}))->value == 1);
    CHECK(finish(guarded(backend.call(), {.key = "a"}))->value == 2);
    CHECK(finish(guarded(backend.call(), {.key = "a"}))->value == 2);
}

TEST_CASE_FIXTURE(cache_world, "a key is copied, bounded, and required")
{
    auto later = cache(backend.call(), {.key = std::string(100, 'k')});
    CHECK(finish(std::move(later))->value == 1);
    CHECK(get(std::string(100, 'k')) == 1);
    CHECK(refusal_of([&] {
              get(std::string(70'000, 'k'));
          }).starts_with("breakwater: call: the size of key is 70000"));
    CHECK_THROWS_AS(std::rethrow_exception(finish(bw::fallback{0}(cache(backend.call())))->exception),
                    std::logic_error);
}

TEST_CASE_FIXTURE(world, "after one slow load, the waiter with the most time left takes over")
{
    const bw::cache<int> cache{ex, {.fresh_for = 0s, .stale_for = 0s}};
    service backend{*this, [](int number) { return gives(number, number == 1 ? 1s : 50ms); }};
    const load calls(*this, 10s, 10ms, 1,
                     [&] { return cache(backend.call(), {.deadline = time.now() + 200ms, .key = "a"}); });
    time.run();
    CHECK(calls.share_served() > 0.95);
}

TEST_CASE_FIXTURE(world, "frequent erasures hold up no read")
{
    const bw::cache<int> cache{ex};
    int reads = 0;
    const load calls(*this, 2s, 10ms, 1, [&] {
        if (reads++ % 4 == 0)
            cache.erase("a");
        return cache(gives(1, 50ms), {.key = "a"});
    });
    time.run();
    for (int i = 0; i < reads; ++i)
        CHECK(calls[static_cast<std::size_t>(i)]->ended_at <= (i * 10ms) + 50ms);
}

TEST_CASE_FIXTURE(world, "waiters do not depend on a load that is stuck")
{
    const bw::cache<int> cache{ex};
    service backend{*this, [](int number) { return number == 1 ? deaf(gives(0, 1h)) : gives(number, 10ms); }};
    SUBCASE("in the service")
    {
        start(cache(backend.call(), {.key = "a"}));
    }
    SUBCASE("and abandoned")
    {
        const auto guarded = bw::pipeline_builder{ex}.timeout(1h, {.abandon = true}).cache(cache).build();
        cancel(*start(guarded(backend.call(), {.key = "a"})));
    }
    const load waiters(*this, 1ms, 1ms, 5, [&] { return cache(backend.call(), {.key = "a"}); });
    time.advance(1100ms);
    CHECK(waiters.served() == 5);
    CHECK(backend.calls() == 2);
    time.run();
}

TEST_CASE_FIXTURE(world, "a load that is slow for everybody is made only a few times")
{
    const bw::cache<int> cache{ex};
    service backend{*this, healthy(20s)};
    const load calls(*this, 19s, 100ms, 1, [&] { return cache(backend.call(), {.key = "a"}); });
    time.run();
    CHECK(calls.served() == 190);
    CHECK(backend.calls() == 5);
}

TEST_CASE_FIXTURE(world, "a load may ask for its own key")
{
    const bw::cache<int> cache{ex};
    CHECK(finish(cache(cache(gives(7, 10ms), {.key = "a"}), {.key = "a"}))->ended_at == 10ms);
}

TEST_CASE_FIXTURE(cache_world, "only an outage gets the last good value, and a refusal evicts it")
{
    const auto after = [&](error_code code) { return finish(cache(fails({}, code), {.key = "a"}))->value; };
    get();
    time.advance(10s);
    CHECK(after(broken) == 1);
    CHECK(after(asio::error::host_not_found) == 1);
    CHECK(!after(asio::error::invalid_argument));
    CHECK(after(broken) == 1);
    CHECK(!after(asio::error::access_denied));
    CHECK(!after(broken));
}

TEST_CASE_FIXTURE(cache_world, "an update keeps the values")
{
    get();
    time.advance(10s);
    cache.update({.when = [](const bw::failure& /*any*/) { return true; }});
    CHECK(finish(cache(fails({}, asio::error::access_denied), {.key = "a"}))->value == 1);
}

TEST_SUITE_END();
