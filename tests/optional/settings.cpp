#include "support/resources.hpp"
#include "support/scratch_file.hpp"
#include "support/service.hpp"

#include <breakwater/settings.hpp>

#include <format>

#include <thread>

namespace {

struct file_world : world {
    bw::settings load(const std::string& text)
    {
        return {ex,
                file.write(text),
                {{"resets", [](const bw::failure& failure) { return failure.code == broken; }}}};
    }

    /// The message, without the file's name.
    std::string error_of(const std::function<void()>& action) const
    {
        try {
            action();
            return "accepted";
        } catch (const bw::settings_error& error) {
            const std::string text = error.what();
            REQUIRE(text.starts_with(file.path.string()));
            return text.substr(file.path.string().size());
        }
    }

    std::string error_in(const std::string& text)
    {
        return error_of([&] { load(text); });
    }
    std::string stage_error(const std::string& keys) { return error_in("[[pipelines.p]]\n" + keys); }

    void reload(const bw::settings& settings, const std::string& text) const
    {
        file.write(text);
        settings.reload();
    }

    scratch_file file;
};

std::string breaker_file(int failures, const std::string& more = "")
{
    return "[pipelines]\np = [" + more +
           R"({type = "circuit_breaker", trial_calls = 1, trip.consecutive_failures = )" +
           std::to_string(failures) + "}]";
}

const auto failing_call = [] { return fails(); };
const auto good_call = [] { return gives(1); };

} // namespace

TEST_SUITE_BEGIN("settings");

TEST_CASE_FIXTURE(file_world, "every option of format version 1 is read")
{
    const auto settings = load(R"(version = 1
        [defaults.retry]
        max_attempts = 4
        backoff = {type = "linear", initial = "1s", max = "1 min", jitter = 0}
        [budgets.common]
        ratio = 0.1
        allowance = 5
        per_second = 1
        capacity = 10
        [policies.db]
        type = "circuit_breaker"
        trip.consecutive_failures = 9
        trip.failure_rate = {threshold = 0.25, window = 40, minimum_calls = 10}
        trip.slow_call_rate = {threshold = 1, slower_than = "2s", window = "30s", minimum_calls = 5}
        open_for = "1.5 s"
        trial_calls = 2
        trial_lease = "5s"
        wait_for_verdict = true
        max_waiting = 8
        when = "resets"
        healthy_when = "resets"
        growth = {multiplier = 3, max = "1h", jitter = 0.1}
        ramp_up = "10s"
        observe_only = true
        count_missed_deadlines = true
        [pipelines]
        all = [
          {type = "timeout", limit = "forever", cancellation = "partial", grace = "1s", name = "total"},
          {type = "retry", budget = "common", max_retry_after = "5s", when = "resets"},
          {type = "hedge", after = "20ms", max_attempts = 3, quantile = 0.9, budget = "unlimited", when = "resets"},
          {use = "db"},
          {type = "rate_limiter", limit = 5, per = "1min", burst = 2, max_wait = "1s", max_queued = 3, name = "quota"},
          {type = "bulkhead", max_concurrent = 9, max_queued = 2, max_wait = "1s", adaptive = {min = 2, initial = 4, tolerance = 2}},
          {type = "circuit_breaker", per_key = {max_keys = 7}, name = "hosts"},
          {type = "chaos", enabled = true, fault_rate = 0.1, delay_rate = 0.1, delay = "5ms"},
          {type = "load_shedder", name = "door"},
        ])");
    CHECK(to_string(settings.pipeline("all").describe()) ==
          "all: worst case forever, 12 calls\n"
          "  timeout 'total': forever\n"
          "  retry: 4 attempts\n"
          "  hedge: 3 attempts, after 20ms\n"
          "  circuit_breaker 'db': opens for 1500ms on 9 failures in a row or failure of 25% of the last 40 "
          "calls or "
          "2s for 100% of the last 30s, observing only\n"
          "  rate_limiter 'quota': 5 per 60s, burst 2\n"
          "  bulkhead: adaptive, now 4 at once, queue of 2\n"
          "  keyed 'hosts'\n"
          "  chaos: on\n"
          "  load_shedder 'door'\n");
}

TEST_CASE_FIXTURE(file_world,
                  "defaults apply where a stage is silent, and predicates and fallbacks come from code")
{
    const auto settings = load(R"([defaults.retry]
        max_attempts = 5
        when = "resets"
        backoff = {initial = "1s", jitter = 0}
        [pipelines]
        p = [{type = "retry", backoff.max = "2s"}])");
    const bw::pipeline<int> guarded = settings.pipeline(bw::pipeline_builder{ex, "p"}.fallback(7));
    service backend{*this, [](int number) { return fails({}, number < 4 ? broken : asio::error::fault); }};
    CHECK(finish(guarded(backend.call()))->value == 7);
    CHECK(backend.starts == times{0s, 1s, 3s, 5s});
}

TEST_CASE_FIXTURE(file_world, "a shared policy is one policy")
{
    const auto settings =
        load("policies.db.type = 'circuit_breaker'\npipelines = {a = [{use = 'db'}], b = [{use = 'db'}]}");
    settings.circuit_breaker("db").force_open();
    CHECK(start(settings.pipeline("a")(good_call))->details().policy == "db");
    CHECK(start(settings.pipeline("b")(good_call))->details().policy == "db");
    CHECK(error_of([&] { settings.pipeline("c"); }) ==
          ":1: pipelines.c is missing, but the program uses it; there is a or b");
}

TEST_CASE_FIXTURE(file_world, "a mistake gives the line, the key and what is allowed")
{
    CHECK(stage_error("type = 'retry'\nmax_atempts = 3") ==
          ":3: pipelines.p[0].max_atempts is not a known key; here there can be type, max_attempts, backoff, "
          "when, budget, max_retry_after, name or when_rejected");
    CHECK(stage_error("type = 'retry'\nmax_attempts = '3'") ==
          R"(:3: pipelines.p[0].max_attempts is "3", but must be a whole number)");
    CHECK(stage_error("type = 'bulkhead'\n\nmax_concurrent = 0") ==
          ":4: pipelines.p[0].max_concurrent is 0, but must be from 1 to 1000000000");
    CHECK(stage_error("type = 'timeout'") ==
          ":1: pipelines.p[0].limit is not given, and so is 0s, but must be more than 0");

    const std::vector<std::pair<std::string, std::string>> cases{
        {stage_error("type = 'timeout'\nlimit = 250"),
         ":3: pipelines.p[0].limit is 250, but must be a duration with a unit"},
        {stage_error("type = 'timeout'\nlimit = '250'"),
         R"(:3: pipelines.p[0].limit is "250", but must be a duration with a unit)"},
        {stage_error("type = 'timeout'\nlimit = '-1s'"),
         ":3: pipelines.p[0].limit is -1s, but must be more than 0"},
        {stage_error("type = 'retry'\nmax_attempts = 2.5"),
         ":3: pipelines.p[0].max_attempts is 2.5, but must be a whole"},
        {stage_error("type = 'retry'\nmax_attempts = true"),
         ":3: pipelines.p[0].max_attempts is true, but must be a whole"},
        {stage_error("type = 'retry'\nbackoff = '1s'"),
         R"(:3: pipelines.p[0].backoff is "1s", but must be a table)"},
        {stage_error("type = 'retry'\nbackoff.jitter = nan"),
         ":3: pipelines.p[0].backoff.jitter is nan, but must be from 0 to 1"},
        {stage_error("type = 'retry'\nbackoff.delay = '1s'"),
         ":3: pipelines.p[0].backoff.delay is not a known key"},
        {stage_error("type = 'retry'\nwhen = 'x'"),
         R"(:3: pipelines.p[0].when is "x", but must be one of the program's predicates: resets)"},
        {stage_error("type = 'retry'\nbudget = 'x'"),
         R"(:3: pipelines.p[0].budget is "x", but must be unlimited, or one of)"},
        {stage_error("type = 'breaker'"),
         R"(:2: pipelines.p[0].type is "breaker", but must be timeout, retry, circuit_breaker)"},
        {stage_error("type = 'circuit_breaker'\ntrip = {}"),
         ":3: pipelines.p[0].trip is empty, but must be at least one rule"},
        {stage_error("type = 'circuit_breaker'\ntrip.failure_rate.window = 5"),
         ":1: pipelines.p[0].trip.failure_rate.minimum_calls is not given, and so is 20"},
        {stage_error("type = 'rate_limiter'\nfleet = true"),
         ":3: pipelines.p[0].fleet is true, but must be false, because"},
        {stage_error("limit = '1s'"), ":1: pipelines.p[0] needs a type: timeout, retry"},
        {stage_error("use = 'x'"), ":2: pipelines.p[0].use must be one of [policies]: none"},
        {stage_error("type = 'timeout'\nlimit = '1s'\n[[pipelines.p]]\ntype = 'timeout'\nlimit = '2s'"),
         ":1: pipelines.p is refused: a timeout of 2s can never act"},
        {error_in("pipelines.p = []\n[defaults.retry]\nmax_attempts = 0"),
         ":3: defaults.retry.max_attempts is 0, but must be at least 1"},
        {error_in("defaults.retries = {}\npipelines.p = []"), ":1: defaults.retries is not a known key"},
        {error_in("[pipeline.p]"), ":1: pipeline is not a known key; here there can be version, defaults, "
                                   "budgets, policies or pipelines"},
        {error_in("[pipelines.p]\ntype = 'retry'"),
         ":1: pipelines.p must be a list of up to 100 stages, each under [[pipelines.p]]"},
        {error_in("pipelines = 3"), ":1: pipelines is 3, but must be a table"},
        {error_in(""), ":1: pipelines is missing or empty"},
        {error_in("version = 2"), ":1: version is 2, but this release reads only 1"},
        {error_in("\n\nlimit = 250ms"), ":3: is not valid TOML in UTF-8"},
        {error_in(std::string("\xff\xfe[\0p\0]\0", 8)), ":1: is not valid TOML in UTF-8"},
        {error_in(std::string((1U << 20U) + 1, '#')), ": is larger than 1 MiB"},
    };
    for (const auto& each : cases)
        CHECK_MESSAGE(each.first.starts_with(each.second), each.first);

    std::string deep = "a";
    for (int i = 0; i < 400'000; ++i)
        deep += ".a";
    CHECK(error_in(deep + " = 1").starts_with(":1: is nested more than 32 deep"));
    deep = "a = [\n";
    for (int i = 0; i < 126; ++i)
        deep += "{ b.b.b.b.b.b.b.b.b.b = [\n";
    CHECK(error_in(deep).starts_with(":4: is nested more than 32 deep"));
    const std::string brackets(40, '[');
    CHECK(error_in("# " + brackets + "\nx = ['" + brackets + "', \"\\\"" + brackets + "\", '''\n" + brackets +
                   "'''']")
              .starts_with(":2: x"));
    std::filesystem::remove(file.path);
    CHECK(error_of([&] { bw::settings{ex, file.path}; }) == ": cannot be read: No such file or directory");
}

TEST_CASE_FIXTURE(file_world,
                  "a file as Windows saves it reads like a clean one, and one of exactly 1 MiB is read")
{
    std::string text =
        "\xef\xbb\xbf[[pipelines.p]]  \r\n\r\n\ttype = \"timeout\"\r\nlimit = \" 1.5 s \"\r\n#";
    text.resize(1U << 20U, '.');
    CHECK(load(text).pipeline("p").describe().worst_case_duration == 1500ms);
}

TEST_CASE_FIXTURE(file_world, "a registry remembers each reload, and tells its listeners once")
{
    const std::string text = "pipelines.a = []\npipelines.b = []\n";
    const bw::settings settings = load(text);
    const bw::registry registry{ex};
    const std::array held{registry.add(settings.pipeline("a")), registry.add(settings.pipeline("b"))};
    std::vector<std::string> heard;
    registry.on_event([&](const bw::event& happened) { heard.push_back(to_string(happened)); });
    settings.reload();
    file.write(text + "oops");
    CHECK_THROWS_AS(settings.reload(), bw::settings_error);
    time.poll();
    REQUIRE(heard.size() == 2);
    CHECK(heard[1].contains(":3: is not valid TOML"));
    CHECK(registry.reloads().applied == 1);
    CHECK(registry.reloads().latest.at(0).kind == bw::event_kind::settings_refused);
}

TEST_CASE_FIXTURE(file_world, "large windows take memory only as failures come, and reloads keep no old ones")
{
    const auto with_window = [](int calls) {
        std::string text = std::format(
            "[defaults.circuit_breaker]\ntrip = {{failure_rate = {{window = {}}}}}\n[pipelines]\n", calls);
        for (int i = 0; i < 100; ++i)
            text += std::format("p{} = [{{type = 'circuit_breaker'}}]\n", i);
        return text;
    };
    const std::size_t before = heap_in_use();
    const bw::settings settings = load(with_window(100'000));
    for (int calls = 99'990; calls < 100'000; ++calls) {
        file.write(with_window(calls));
        settings.reload();
    }
    CHECK(heap_in_use() < before + 2'000'000);
}

TEST_CASE_FIXTURE(file_world, "a reload keeps the state of what remains, and leaves calls in flight be")
{
    const auto settings = load(breaker_file(2));
    const bw::registry registry{ex};
    const bw::pipeline<int> guarded = registry.add(settings.pipeline("p"));
    const auto in_flight = start(guarded([] { return gives(7, 1min); }));
    start(guarded(failing_call));
    start(guarded(failing_call));
    time.advance(4s);

    reload(settings, breaker_file(9, R"({type = "timeout", limit = "1s"}, )"));
    CHECK(start(guarded(good_call))->details().retry_after == 6s);
    time.advance(6s);
    CHECK(start(guarded(good_call))->value == 1);
    CHECK(finish(guarded(hangs))->code() == bw::errc::timed_out);
    time.run();
    CHECK(in_flight->value == 7);
    CHECK(registry.snapshot().at(0).calls == std::array<std::uint64_t, 4>{2, 3, 1, 0});
    CHECK(registry.snapshot().at(0).transitions.at({"circuit_breaker", circuit_state::closed}) == 1);
}

TEST_CASE_FIXTURE(file_world, "a reload resizes limits, and keeps budgets and keyed state")
{
    const auto text = [](int permits) {
        return R"(budgets.b = {allowance = 1, ratio = 0, per_second = 0}
            [pipelines]
            r = [{type = "retry", budget = "b"}]
            k = [{type = "circuit_breaker", per_key = {}, trip.consecutive_failures = )" +
               std::to_string(permits + 1) + R"(}]
            p = [{type = "bulkhead", max_queued = 9, max_concurrent = )" +
               std::to_string(permits) + "}]";
    };
    const auto settings = load(text(1));
    const auto seats = settings.pipeline("p");
    const auto hosts = settings.pipeline("k");
    service slow{*this, hanging()};
    service down{*this, failing()};
    for (int i = 0; i < 4; ++i)
        start(seats(slow.call()));
    for (const char* key : {"a", "a", "b"})
        start(hosts(failing_call, {.key = key}));
    finish(settings.pipeline("r")(down.call()));

    reload(settings, text(3));
    finish(settings.pipeline("r")(down.call()));
    for (const char* key : {"b", "c", "c"})
        start(hosts(failing_call, {.key = key}));
    CHECK(slow.calls() == 3);
    CHECK(down.calls() == 3);
    CHECK(hosts.describe().stages.at(0).open_keys == 1);
}

TEST_CASE_FIXTURE(file_world, "a reload that fails changes nothing")
{
    const auto settings = load(breaker_file(1));
    const auto guarded = settings.pipeline("p");
    for (const std::string& text : {breaker_file(9) + "\nz = [{type = 'retry', max_attempts = 0}]",
                                    std::string("pipelines.other = []"), std::string()})
        CHECK(error_of([&] { reload(settings, text); }) != "accepted");
    start(guarded(failing_call));
    CHECK(start(guarded(good_call))->code() == bw::errc::circuit_open);
    CHECK(settings.pipeline_names() == std::vector<std::string>{"p"});
}

TEST_CASE("durations")
{
    for (const char* bad : {"", "s", "5", "1..5s", "1.5.s", "1,5s", "1e3s", "5 sec", "5S", "1s1s", "--1s",
                            "inf s", "0x10s", "-s", ".s"})
        CHECK_MESSAGE(!bw::parse_duration(bad), bad);
    CHECK(bw::parse_duration("forever") == bw::forever);
    CHECK(bw::parse_duration(std::string(40, '9') + "h") == bw::forever);

    std::mt19937_64 random(1); // NOLINT(cert-*): the seed is fixed on purpose
    const std::vector<std::pair<std::string, bw::duration>> units{
        {"us", 1us}, {"ms", 1ms}, {"s", 1s}, {"min", 1min}, {"h", 1h}};
    for (int i = 0; i < 20'000; ++i) {
        const auto& unit = units[random() % units.size()];
        const auto thousandths = static_cast<std::int64_t>(random() % 1'000'000'000);
        const std::string text = std::to_string(thousandths / 1000) + "." +
                                 std::to_string(1000 + (thousandths % 1000)).substr(1) +
                                 std::string(random() % 2, ' ') + unit.first;
        REQUIRE_MESSAGE(bw::parse_duration(text) == unit.second / 1000 * thousandths, text);

        // Any change of one character is refused, or is another duration that ends in a unit.
        std::string changed = text;
        changed[random() % changed.size()] = static_cast<char>(random());
        REQUIRE((!bw::parse_duration(changed) ||
                 std::string_view("smhn \t").find(changed.back()) != std::string_view::npos));
    }
}

TEST_CASE("reloads under load from other threads")
{
    const auto text = [](int version) {
        const std::string n = std::to_string(2 + (version % 5));
        return "pipelines.p = [" +
               std::string(version % 2 == 0 ? "{type = 'retry', backoff.initial = '10us'}, " : "") +
               "{type = 'hedge', after = '" + n +
               "0us', quantile = 0.5}, "
               "{type = 'circuit_breaker', open_for = '100us', trial_calls = " +
               n + ", trip.failure_rate = {minimum_calls = 2, window = " + n +
               "}}, "
               "{type = 'bulkhead', per_key.max_keys = " +
               n + ", max_concurrent = " + n +
               "}, "
               "{type = 'rate_limiter', max_wait = '1ms', burst = 2, limit = " +
               n +
               "0000}, "
               "{type = 'bulkhead', max_queued = 9, max_concurrent = " +
               n + "}, {type = 'timeout', limit = '" + n + "00us'}]";
    };
    const scratch_file file;
    asio::io_context context;
    const bw::settings settings{context, file.write(text(0))};
    const bw::registry registry{context};
    const auto guarded = registry.add(settings.pipeline(bw::pipeline_builder{context, "p"}.fallback(0)));
    std::atomic<bool> is_over = false;
    std::atomic<std::uint64_t> answered = 0;
    const auto caller = [&](int id) -> awaitable<void> {
        const std::string key = std::to_string(id % 3);
        for (int i = 0; !is_over; ++i, ++answered) {
            co_await guarded([i] { return i % 3 == 0 ? fails(50us) : gives(1, 200us); }, {.key = key});
            co_await sleep(20us);
        }
    };
    for (int id = 0; id < 8; ++id)
        asio::co_spawn(context, caller(id), [](const std::exception_ptr& thrown) { CHECK(!thrown); });
    {
        const std::array<std::jthread, 2> threads{std::jthread([&] { context.run(); }),
                                                  std::jthread([&] { context.run(); })};
        for (int version = 1; version < 100 || answered < 500; ++version) {
            file.write(text(version));
            CHECK_NOTHROW(settings.reload());
            CHECK(registry.snapshot().size() == 1);
        }
        is_over = true;
    }
    CHECK(registry.snapshot().at(0).calls[0] == answered);
    CHECK(guarded.describe().stages.end()[-2].in_use == 0);
}

TEST_CASE_FIXTURE(file_world, "a file may choose the trip rule by share of failures")
{
    const std::string rule = "type = 'circuit_breaker'\ntrip.failure_share = {minimum_failures = ";
    const auto guard = load("[[pipelines.p]]\n" + rule + "7}").pipeline("p");
    for (int i = 0; i < 7; ++i)
        CHECK(finish(guard(failing_call))->code() == broken);
    CHECK(finish(guard(good_call))->code() == bw::errc::circuit_open);
    CHECK(stage_error(rule + "0}").find("trip.failure_share.minimum_failures is 0") != std::string::npos);
}

TEST_CASE_FIXTURE(file_world, "a balancer's endpoints come from the file or from code, and keep their state")
{
    const auto with = [](const std::string& keys) {
        return "pipelines.p = [{use = 'replicas'}]\n[policies.replicas]\ntype = 'balancer'\n" + keys;
    };
    const bw::settings settings = load(with("endpoints = ['a']"));
    const auto guarded = settings.pipeline("p");
    const auto stage = [&] { return guarded.describe().stages.at(0); };
    for (int i = 0; i < 10; ++i)
        start(guarded(failing_call));
    reload(settings,
           with("affinity = true\nendpoints = ['b', {name = 'a', weight = 2}, {name = 'c', backup = true}]"));
    CHECK(stage().settings == "3 endpoints, 1 as backup, by key");
    CHECK(stage().endpoints.value().ejected == 1);

    settings.balancer("replicas").set_endpoints({"x"});
    reload(settings, with("slow_start = '1s'"));
    CHECK(stage().endpoints.value().sickest.at(0).name == "x");

    CHECK(error_in(with("endpoints = ['a',\n'a']")) ==
          ":5: policies.replicas.endpoints[1] is 'a' again, but must be different from the others");
    CHECK(error_in(with("endpoints = 'a'"))
              .starts_with(":4: policies.replicas.endpoints is \"a\", but must be a list"));
    CHECK(error_in(with("endpoints = [{name = 'a', wieght = 2}]"))
              .starts_with(":4: policies.replicas.endpoints[0].wieght is not a known key"));
    CHECK_THROWS_AS(settings.circuit_breaker("replicas"), bw::settings_error);
}

TEST_SUITE_END();
