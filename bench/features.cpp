#include "features.hpp"

#include "support/scratch_file.hpp"

#include <algorithm>

namespace bench {
namespace {

/// The same handle, under the one type that the tables use.
template <bw::repeats Repeats>
struct retyped : any_policy {
    explicit retyped(const bw::policy<bw::any_result, Repeats>& made)
        : policy(bw::detail::access::state_of(made))
    {
    }
};

template <class Policy, class Options>
feature::maker maker_of(const Options& options)
{
    return [options](executor ex) -> any_policy { return retyped(Policy(ex, options)); };
}

/// Runs one call, on a context of its own, that leaves the policy refusing others.
feature::maker after_call(feature::maker make, awaitable<int> (*call)())
{
    return [make = std::move(make), call](executor ex) {
        // Never destroyed, so that a call which hangs keeps its permit.
        static auto& elsewhere = *new asio::io_context(1);
        const any_policy made = make(ex);
        asio::co_spawn(elsewhere, made(call), [](const std::exception_ptr&, int) {});
        elsewhere.restart();
        elsewhere.poll();
        return made;
    };
}

awaitable<int> hangs()
{
    asio::steady_timer timer(co_await asio::this_coro::executor, bw::never);
    co_await timer.async_wait(asio::use_awaitable);
    co_return 0;
}

template <class Policy, class Options>
feature keyable(std::string name, const Options& options, std::string in_file, feature::maker refusing = {})
{
    const auto keyed = [options](executor ex, int keys) -> any_policy {
        return retyped(
            bw::keyed{[ex, options](std::string_view) { return Policy(ex, options); }, {.max_keys = keys}});
    };
    return {std::move(name), maker_of<Policy>(options), std::move(in_file), keyed, std::move(refusing)};
}

/// It only observes, since the benchmarks' failures would trip it.
feature breaker_on_rate(std::string name, const bw::trip_rule& rule, const std::string& rule_in_file)
{
    return keyable<bw::circuit_breaker>(
        std::move(name), bw::circuit_breaker_options{.trip = rule, .open_for = 1h, .observe_only = true},
        R"({type = "circuit_breaker", open_for = "1h", observe_only = true, trip.)" + rule_in_file + "}");
}

bool never_counts(const bw::failure& /*any*/)
{
    return false;
}

/// It counts no failure, since the benchmarks' would eject every endpoint.
feature balancer(std::string name, int endpoints)
{
    bw::balancer_settings settings{{.when = never_counts}, bw::endpoint_list()};
    for (int i = 0; i < endpoints; ++i)
        settings.endpoints->emplace_back("10.0.0.1:" + std::to_string(i + 1));
    return {std::move(name), maker_of<bw::balancer>(settings),
            endpoints == 3 ? R"({type = "balancer", endpoints = ["a", "b", "c"], when = "never"})" : ""};
}

feature::maker timeout(bool abandon)
{
    return
        [abandon](executor ex) -> any_policy { return retyped(bw::timeout{ex, 1s, {.abandon = abandon}}); };
}

} // namespace

const std::vector<feature>& features()
{
    using breaker_options = bw::circuit_breaker_options;
    static const std::vector<feature> all{
        {"empty pipeline", [](executor) -> any_policy { return bw::pipeline<>(); }},
        keyable<bw::circuit_breaker>("breaker",
                                     breaker_options{.trip = bw::consecutive_failures{500'000'000}},
                                     R"({type = "circuit_breaker", trip.consecutive_failures = 500_000_000})",
                                     after_call(maker_of<bw::circuit_breaker>(breaker_options{
                                                    .trip = bw::consecutive_failures{1}, .open_for = 1h}),
                                                throws)),
        breaker_on_rate("breaker, rate over calls", bw::failure_rate{}, "failure_rate = {}"),
        breaker_on_rate("breaker, rate over time", bw::failure_rate{.window = 10s},
                        R"(failure_rate.window = "10s")"),
        breaker_on_rate("breaker, slow calls", bw::slow_call_rate{}, "slow_call_rate = {}"),
        keyable<bw::bulkhead>(
            "bulkhead", bw::bulkhead_options{.max_concurrent = 1000},
            R"({type = "bulkhead", max_concurrent = 1000})",
            after_call(maker_of<bw::bulkhead>(bw::bulkhead_options{.max_concurrent = 1}), hangs)),
        keyable<bw::bulkhead>(
            "adaptive bulkhead",
            bw::bulkhead_options{.max_concurrent = 2000,
                                 .adaptive = bw::adaptive_limit{.min = 1000, .initial = 1000}},
            R"({type = "bulkhead", max_concurrent = 2000, adaptive = {min = 1000, initial = 1000}})"),
        keyable<bw::rate_limiter>(
            "rate limiter", bw::rate_limiter_options{.limit = 1'000'000'000},
            R"({type = "rate_limiter", limit = 1_000_000_000})",
            maker_of<bw::rate_limiter>(bw::rate_limiter_options{.limit = 1, .per = 1h})),
        {"timeout", timeout(false), R"({type = "timeout", limit = "1s"})"},
        {"abandoning timeout", timeout(true)},
        // With no delay, so that the cells time the library and not the backoff.
        {"retry", maker_of<bw::retry>(bw::retry_options{.backoff = bw::constant_backoff{0s}}),
         R"({type = "retry", backoff = {type = "constant", delay = "0s"}})"},
        {"hedge", maker_of<bw::hedge>(bw::hedge_options()), R"({type = "hedge"})"},
        balancer("balancer", 3),
        balancer("balancer, 2,000 endpoints", 2000),
        {"load shedder", maker_of<bw::load_shedder>(bw::load_shedder_options()),
         R"({type = "load_shedder"})"},
        {"chaos, off", maker_of<bw::chaos>(bw::chaos_options()), R"({type = "chaos"})"},
    };
    return all;
}

std::vector<const feature*> inside_five()
{
    std::vector<const feature*> stages;
    for (const char* name : {"retry", "breaker", "bulkhead", "timeout"})
        stages.push_back(&*std::ranges::find(features(), name, &feature::name));
    return stages;
}

bw::settings settings_with(executor ex, const std::string& stages)
{
    return {ex, scratch_file().write("pipelines.file = [" + stages + "]"), {{"never", never_counts}}};
}

} // namespace bench
