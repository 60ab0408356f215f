#pragma once

#include <breakwater/breakwater.hpp>

#include <benchmark/benchmark.h>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/system/result.hpp>

#include <array>
#include <functional>
#include <string>

namespace bench {

namespace asio = boost::asio;
namespace bw = breakwater;
using namespace std::chrono_literals;
using asio::awaitable;
using executor = const asio::any_io_executor&;

/// A result that is costly to move.
using large = std::array<std::int64_t, 64>;
using int_result = boost::system::result<int>;

// The calls to guard. They are compiled apart, so that none is inlined into a loop.
awaitable<int> ready();
awaitable<large> ready_large();
awaitable<int> suspends();
awaitable<int> throws();
awaitable<int_result> returns_error();

enum class venue { serial, strand, default_context };

/// A context as a real program's is: with a reactor, which `run()` polls between handlers.
struct place {
    explicit place(venue where)
        : context(where == venue::serial ? 1 : BOOST_ASIO_CONCURRENCY_HINT_DEFAULT),
          reactor_user(context),
          ex(where == venue::strand ? asio::any_io_executor(asio::make_strand(context))
                                    : context.get_executor())
    {
    }

    void run(awaitable<void> work, asio::cancellation_slot slot = {});

    asio::io_context context;
    asio::steady_timer reactor_user;
    asio::any_io_executor ex;
};

template <class Step>
awaitable<void> repeat(benchmark::State& state, Step step)
{
    while (state.KeepRunning()) {
        try {
            auto result = co_await step();
            benchmark::DoNotOptimize(result);
        } catch (const boost::system::system_error& error) {
            benchmark::DoNotOptimize(error.code());
        }
    }
}

/// Registers a benchmark of one call. `prepare` is given the executor, and returns what makes each call.
template <class Prepare>
void time_call(const std::string& name, venue where, Prepare prepare)
{
    benchmark::RegisterBenchmark(name.c_str(), [=](benchmark::State& state) {
        place home(where);
        home.run(repeat(state, prepare(home.ex)));
    });
}

/// Fallback, retry, breaker, bulkhead and timeout, with their default options.
template <class T>
bw::pipeline<T> five(executor ex)
{
    return bw::pipeline_builder{ex, "five"}
        .fallback(T())
        .retry()
        .circuit_breaker()
        .bulkhead()
        .timeout(1s)
        .build();
}

void register_headline();
void register_endings();
void register_interfaces();
void register_scale();
void register_http();

} // namespace bench
