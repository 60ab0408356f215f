// Every policy, through each way of calling it and each way of ending.

#include "harness.hpp"

#include <memory>

namespace bench {
namespace {

using executor = const asio::any_io_executor&;

/// Makes a policy that admits calls whatever they do, or else one that refuses them.
template <class Policy>
using maker = std::function<Policy(executor, bool refuses)>;

using lone = bw::policy<bw::any_result, bw::repeats::no>;
using stack = bw::pipeline<>;

enum class takes { nothing, key };

template <auto Call, takes Argument, bool AsOutcome, class Policy>
void add_cell(const std::string& name, const maker<Policy>& make, bool refuses)
{
    time_call("matrix/" + name, venue::serial, [make, refuses](executor ex) {
        return [guard = make(ex, refuses)] {
            constexpr auto call = [] { return Call(); };
            if constexpr (Argument == takes::key && AsOutcome)
                return guard(call, {.key = "example.com"}, bw::as_outcome);
            else if constexpr (Argument == takes::key)
                return guard(call, {.key = "example.com"});
            else if constexpr (AsOutcome)
                return guard(call, bw::as_outcome);
            else
                return guard(call);
        };
    });
}

template <takes Argument, class Int, class Large, class Result>
void add_typed_row(const std::string& name, bool can_refuse, const maker<Int>& for_int,
                   const maker<Large>& for_large, const maker<Result>& for_result)
{
    add_cell<ready, Argument, false>(name + "/success", for_int, false);
    add_cell<ready, Argument, true>(name + "/success, as_outcome", for_int, false);
    add_cell<ready_large, Argument, false>(name + "/512 B result", for_large, false);
    add_cell<throws, Argument, false>(name + "/throws", for_int, false);
    add_cell<throws, Argument, true>(name + "/throws, as_outcome", for_int, false);
    add_cell<returns_error, Argument, false>(name + "/error value", for_result, false);
    if (can_refuse) {
        add_cell<ready, Argument, false>(name + "/rejected", for_int, true);
        add_cell<ready, Argument, true>(name + "/rejected, as_outcome", for_int, true);
    }
}

template <class Policy, takes Argument = takes::nothing>
void add_row(const std::string& name, bool can_refuse, const maker<Policy>& make)
{
    add_typed_row<Argument>(name, can_refuse, make, make, make);
}

/// `make` is given a value of the result type.
template <takes Argument, class Make>
void add_row_for_types(const std::string& name, bool can_refuse, Make make)
{
    const auto of = [make]<class T>(T example) {
        return maker<bw::pipeline<T>>([=](executor ex, bool refuses) { return make(ex, refuses, example); });
    };
    add_typed_row<Argument>(name, can_refuse, of(0), of(large()), of(int_result()));
}

/// Runs one call, on a context of its own, that leaves `policy` refusing others.
void occupy(const lone& policy, awaitable<int> call, std::string_view key = {})
{
    // Never destroyed, so that a call which hangs keeps its permit.
    static auto& elsewhere = *new asio::io_context(1);
    asio::co_spawn(elsewhere, policy(std::move(call), {.key = key}), [](const std::exception_ptr&, int) {});
    elsewhere.restart();
    elsewhere.poll();
}

awaitable<int> hangs()
{
    asio::steady_timer timer(co_await asio::this_coro::executor, bw::never);
    co_await timer.async_wait(asio::use_awaitable);
    co_return 0;
}

/// Tripped by a real failure, or with `lenient`, a rule that the benchmark's failures cannot reach.
bw::circuit_breaker breaker(executor ex, bool refuses,
                            const bw::trip_rule& lenient = bw::consecutive_failures{500'000'000})
{
    const bw::circuit_breaker made{ex,
                                   {.trip = refuses ? bw::consecutive_failures{1} : lenient, .open_for = 1h}};
    if (refuses)
        occupy(made, throws());
    return made;
}

lone bulkhead(executor ex, bool refuses)
{
    const bw::bulkhead made{ex, {.max_concurrent = refuses ? 1 : 64}};
    if (refuses)
        occupy(made, hangs());
    return made;
}

lone rate_limiter(executor ex, bool refuses)
{
    return bw::rate_limiter{ex, {.limit = refuses ? 1 : 1'000'000'000, .per = refuses ? 1h : 1s}};
}

// With no delay, so that the cells time the library and not the backoff. The budget soon leaves a fifth.
const bw::retry_options quick_retry{.backoff = bw::constant_backoff{0s}};

void add_alone_and_in_a_pipeline(const std::string& name, bool can_refuse, const maker<lone>& make)
{
    add_row<lone>(name, can_refuse, make);
    add_row<stack>(name + ", in a pipeline", can_refuse, [make](executor ex, bool refuses) {
        return bw::pipeline_builder{ex}.add(make(ex, refuses)).build();
    });
}

} // namespace

void register_matrix()
{
    time_call("matrix/bare/success", venue::serial, [](executor) { return [] { return ready(); }; });
    time_call("matrix/bare/512 B result", venue::serial,
              [](executor) { return [] { return ready_large(); }; });
    time_call("matrix/bare/throws", venue::serial, [](executor) { return [] { return throws(); }; });
    time_call("matrix/bare/error value", venue::serial,
              [](executor) { return [] { return returns_error(); }; });
    add_row<stack>("empty pipeline", false, [](executor, bool) { return stack(); });

    add_alone_and_in_a_pipeline("breaker", true,
                                [](executor ex, bool refuses) { return breaker(ex, refuses); });
    add_alone_and_in_a_pipeline("bulkhead", true, bulkhead);
    add_alone_and_in_a_pipeline("timeout", false, [](executor ex, bool) { return bw::timeout{ex, 1s}; });
    add_alone_and_in_a_pipeline("rate limiter", true, rate_limiter);
    add_row<bw::policy<>>("retry", false, [](executor ex, bool) { return bw::retry{ex, quick_retry}; });
    add_row<stack>("retry, in a pipeline", false,
                   [](executor ex, bool) { return bw::pipeline_builder{ex}.retry(quick_retry).build(); });
    add_row_for_types<takes::nothing>("fallback", false, [](executor ex, bool, auto value) {
        return bw::pipeline_builder{ex}.fallback(value).build();
    });
    add_row_for_types<takes::nothing>("five", true, [](executor ex, bool refuses, auto value) {
        return bw::pipeline_builder{ex}
            .fallback(value)
            .retry(quick_retry)
            .circuit_breaker(breaker(ex, refuses))
            .bulkhead()
            .timeout(1s)
            .build();
    });

    const auto observing = [](const bw::trip_rule& rule) {
        return [rule](executor ex, bool) {
            return bw::circuit_breaker{ex, {.trip = rule, .open_for = 1h, .observe_only = true}};
        };
    };
    add_row<lone>("breaker, rate over calls", false, observing(bw::failure_rate{}));
    add_row<lone>("breaker, rate over time", false, observing(bw::failure_rate{.window = 10s}));
    add_row<lone>("breaker, slow calls", false, observing(bw::slow_call_rate{}));
    add_row<lone>("adaptive bulkhead", false,
                  [](executor ex, bool) { return bw::bulkhead{ex, {.adaptive = bw::adaptive_limit{}}}; });
    add_row<lone>("chaos, off", false, [](executor ex, bool) { return bw::chaos{ex}; });
    add_row<lone, takes::key>("keyed breaker", true, [](executor ex, bool refuses) {
        return bw::keyed{[ex, refuses](std::string_view) { return breaker(ex, refuses); }};
    });
    add_row_for_types<takes::key>("cache", false, [](executor ex, bool, auto value) {
        return bw::pipeline_builder{ex}.cache<decltype(value)>({.fresh_for = 1h}).build();
    });
    add_row<bw::policy<>>("hedge", false, [](executor ex, bool) { return bw::hedge{ex}; });
    add_row<lone>("abandoning timeout", false,
                  [](executor ex, bool) { return bw::timeout{ex, 1s, {.abandon = true}}; });
}

} // namespace bench
