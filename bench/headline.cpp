#include "features.hpp"

#include <boost/asio/experimental/awaitable_operators.hpp>

namespace bench {
namespace {

awaitable<int> or_timer(awaitable<int> call)
{
    using asio::experimental::awaitable_operators::operator||;
    asio::steady_timer timer(co_await asio::this_coro::executor, 1s);
    const auto first = co_await (std::move(call) || timer.async_wait(asio::use_awaitable));
    co_return std::get<0>(first);
}

template <auto Call>
void register_call(const std::string& call)
{
    constexpr auto make = [] { return Call(); };
    const auto guarded = [make](executor ex) {
        return [make, guard = five<int>(ex)] { return guard(make); };
    };
    time_call("bare/" + call, venue::serial, [make](executor) { return make; });
    time_call("bare on a strand/" + call, venue::strand, [make](executor) { return make; });
    time_call("bare, default context/" + call, venue::default_context, [make](executor) { return make; });
    time_call("five/" + call, venue::serial, guarded);
    time_call("five on a strand/" + call, venue::strand, guarded);
    time_call("five, default context/" + call, venue::default_context, guarded);
    time_call("or timer/" + call, venue::default_context,
              [](executor) { return [] { return or_timer(Call()); }; });
    time_call("five, from a file/" + call, venue::serial, [make](executor ex) {
        const bw::settings settings =
            settings_with(ex, R"({type = "retry"}, {type = "circuit_breaker"}, {type = "bulkhead"}, )"
                              R"({type = "timeout", limit = "1s"})");
        return [make, guard = settings.pipeline(bw::pipeline_builder{ex, "file"}.fallback(0))] {
            return guard(make);
        };
    });
    time_call("five, observed/" + call, venue::serial, [make](executor ex) {
        const bw::registry registry{ex};
        return [make, registry, guard = registry.add(five<int>(ex))] { return guard(make); };
    });
    benchmark::RegisterBenchmark(("five, cancellable caller/" + call).c_str(),
                                 [guarded](benchmark::State& state) {
                                     place home(venue::serial);
                                     asio::cancellation_signal signal;
                                     home.run(repeat(state, guarded(home.ex)), signal.slot());
                                 });
}

void register_shared(const std::string& name, bool is_observed)
{
    benchmark::RegisterBenchmark(
        name.c_str(),
        [is_observed](benchmark::State& state) {
            static asio::io_context owner;
            static const bw::registry registry{owner};
            static const std::array shared{five<int>(owner.get_executor()),
                                           registry.add(five<int>(owner.get_executor()))};
            const bw::pipeline<int>& guard = shared.at(is_observed ? 1 : 0);
            place(venue::serial).run(repeat(state, [&guard] { return guard([] { return ready(); }); }));
        })
        ->Threads(2)
        ->UseRealTime();
}

} // namespace

void register_headline()
{
    register_call<ready>("ready");
    register_call<suspends>("suspends");
    register_shared("five, two threads", false);
    register_shared("five, observed, two threads", true);
}

} // namespace bench
