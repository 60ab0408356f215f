// Every feature through each interface, under a load that is more like a service's than one call in a loop.

#include "features.hpp"

#include <breakwater/async_call.hpp>

#include <boost/asio/detached.hpp>

#include <cmath>
#include <random>

namespace bench {
namespace {

struct request {
    std::string key;
    bool suspends;
    bool fails;
    bool as_outcome;
};

awaitable<int_result> serve(const request& asked)
{
    if (asked.suspends)
        co_await asio::post(asio::use_awaitable);
    co_return asked.fails ? int_result(bw::error_code(asio::error::connection_reset)) : int_result(1);
}

/// Takes every `step`th request, from `first`.
using client =
    std::function<awaitable<void>(const std::vector<request>&, std::size_t first, std::size_t step)>;

awaitable<void> bare(const std::vector<request>& requests, std::size_t first, std::size_t step)
{
    for (std::size_t i = first; i < requests.size(); i += step) {
        auto result = co_await serve(requests[i]);
        benchmark::DoNotOptimize(result);
    }
}

awaitable<void> in_pairs(const std::vector<request>& requests, std::size_t first, std::size_t step)
{
    for (std::size_t i = first; i + step < requests.size(); i += 2 * step) {
        auto results = co_await bw::gather(serve(requests[i]), serve(requests[i + step]));
        benchmark::DoNotOptimize(results);
    }
}

/// What each call is given besides itself.
struct extras {
    bool has_key = false;
    bw::trace_context trace = {};
};

template <class Policy>
awaitable<void> guarded(Policy guard, extras given, const std::vector<request>& requests, std::size_t first,
                        std::size_t step)
{
    const bool has_options = given.has_key || given.trace;
    bw::call_options options{.trace = given.trace};
    for (std::size_t i = first; i < requests.size(); i += step) {
        const auto call = [&asked = requests[i]] { return serve(asked); };
        if (given.has_key)
            options.key = requests[i].key;
        if (requests[i].as_outcome) {
            auto next = has_options ? guard(call, options, bw::as_outcome) : guard(call, bw::as_outcome);
            auto result = co_await std::move(next);
            benchmark::DoNotOptimize(result);
        } else {
            auto next = has_options ? guard(call, options) : guard(call);
            auto result = co_await std::move(next);
            benchmark::DoNotOptimize(result);
        }
    }
}

template <class Policy>
client through(const Policy& guard, bool has_key = false, const bw::trace_context& trace = {})
{
    return [=](const auto& requests, std::size_t first, std::size_t step) {
        return guarded(guard, {has_key, trace}, requests, first, step);
    };
}

/// Makes each call from the completion handler of the one before.
struct handler_chain {
    asio::any_io_executor ex;
    bw::pipeline<int_result> guard;
    bool has_key;
    const std::vector<request>& requests;
    std::size_t next;
    std::size_t step;

    static void go_on(std::unique_ptr<handler_chain> owner)
    {
        handler_chain& self = *owner;
        if (self.next >= self.requests.size())
            return;
        const request& asked = self.requests[std::exchange(self.next, self.next + self.step)];
        const auto call = [&asked] { return serve(asked); };
        auto then = [owner = std::move(owner)](const std::exception_ptr& /*thrown*/,
                                               int_result result) mutable {
            benchmark::DoNotOptimize(result);
            go_on(std::move(owner));
        };
        if (self.has_key)
            bw::async_call(self.ex, self.guard, call, {.key = asked.key}, std::move(then));
        else
            bw::async_call(self.ex, self.guard, call, std::move(then));
    }

    static awaitable<void> start(handler_chain chain)
    {
        co_return go_on(std::make_unique<handler_chain>(std::move(chain)));
    }
};

/// Clients side by side. Half the calls suspend, one in 20 fails, and a few keys have most of the calls.
class load {
public:
    explicit load(int scale) : clients_(50 * static_cast<std::size_t>(scale)), keys_(1000 * scale)
    {
        std::mt19937 random(1);
        const auto chance = [&] { return std::generate_canonical<double, 32>(random); };
        for (int i = 0; i < 10'000 * scale; ++i) {
            const auto key = static_cast<int>(std::pow(keys_, chance()));
            requests_.push_back({"host-" + std::to_string(key) + ".example.com", chance() < 0.5,
                                 chance() < 0.05, chance() < 0.5});
        }
    }

    /// What a cache or a keyed policy is given room for: too few, so that some are evicted.
    int room() const noexcept { return keys_ * 3 / 4; }

    std::chrono::duration<double> time_a_call(place& home, const client& each) const
    {
        for (std::size_t i = 0; i < clients_; ++i)
            asio::co_spawn(home.context, each(requests_, i, clients_), asio::detached);
        home.context.restart();
        const auto began = std::chrono::steady_clock::now();
        home.context.run();
        return (std::chrono::steady_clock::now() - began) / static_cast<double>(requests_.size());
    }

private:
    std::size_t clients_;
    int keys_;
    std::vector<request> requests_;
};

using client_maker = std::function<client(executor, int room)>;

void add_cell(const std::string& name, const client_maker& make, venue where = venue::serial)
{
    for (const int scale : {1, 10}) {
        const auto measure = [make, scale, where](benchmark::State& state) {
            const load calls(scale);
            place home(where);
            const client each = make(home.ex, calls.room());
            calls.time_a_call(home, each); // to fill caches
            while (state.KeepRunning())
                state.SetIterationTime(calls.time_a_call(home, each).count());
        };
        benchmark::RegisterBenchmark(("interfaces/" + name + "/" + std::to_string(scale)).c_str(), measure)
            ->UseManualTime()
            ->Iterations(1);
    }
}

using builder = bw::pipeline_builder<int_result>;
using stacker = std::function<builder(executor, int room, std::string_view name)>;

/// The interfaces that any stack has.
void add_stacked(const std::string& name, const stacker& stack, bool has_key = false)
{
    const auto built = [=](executor ex, int room) {
        return through(stack(ex, room, "built").build(), has_key);
    };
    add_cell(name + "/builder", built);
    add_cell(name + "/default context", built, venue::default_context);
    add_cell(name + "/traced", [=](executor ex, int room) {
        return through(stack(ex, room, "traced").build(), has_key, bw::trace_context("order 7"));
    });
    add_cell(name + "/handler", [=](executor ex, int room) -> client {
        return [=, guard = stack(ex, room, "token").build()](const auto& requests, std::size_t first,
                                                             std::size_t step) {
            return handler_chain::start({ex, guard, has_key, requests, first, step});
        };
    });
    add_cell(name + "/observed", [=](executor ex, int room) -> client {
        const bw::registry registry{ex};
        registry.on_event([](const bw::event& happened) { benchmark::DoNotOptimize(happened.kind); });
        return [registry, each = through(registry.add(stack(ex, room, "observed").build()), has_key)](
                   const auto&... work) { return each(work...); };
    });
}

void add_feature(const feature& row)
{
    add_cell(row.name + "/alone", [&row](executor ex, int) { return through(row.alone(ex)); });
    add_stacked(row.name, [&row](executor ex, int, std::string_view name) {
        return builder(ex, name).add(row.alone(ex));
    });
    if (!row.in_file.empty())
        add_cell(row.name + "/file", [&row](executor ex, int) {
            return through(settings_with(ex, row.in_file).pipeline(builder(ex, "file")));
        });
    if (row.keyed)
        add_cell(row.name + "/keyed",
                 [&row](executor ex, int room) { return through(row.keyed(ex, room), true); });
}

builder with_fallback(executor ex, int /*room*/, std::string_view name)
{
    return builder(ex, name).fallback(int_result());
}

void add_five()
{
    const auto stack = [](executor ex, int room, std::string_view name, bool is_keyed = false) {
        builder all = with_fallback(ex, room, name);
        for (const feature* each : inside_five())
            all.add(is_keyed && each->keyed ? each->keyed(ex, room) : each->alone(ex));
        return all;
    };
    add_stacked("five", stack);
    add_cell("five/file", [](executor ex, int room) {
        std::string stages;
        for (const feature* each : inside_five())
            stages += each->in_file + ",";
        return through(settings_with(ex, stages).pipeline(with_fallback(ex, room, "file")));
    });
    add_cell("five/keyed",
             [stack](executor ex, int room) { return through(stack(ex, room, "", true).build(), true); });
}

} // namespace

void register_interfaces()
{
    add_cell("bare/alone", [](executor, int) -> client { return bare; });
    add_cell("bare/default context", [](executor, int) -> client { return bare; }, venue::default_context);
    for (const feature& each : features())
        add_feature(each);

    const auto cache = [](executor ex, int room) {
        return bw::cache<int_result>(ex, {.max_entries = room, .fresh_for = 10ms});
    };
    add_cell("cache/alone", [cache](executor ex, int room) { return through(cache(ex, room), true); });
    add_stacked(
        "cache",
        [cache](executor ex, int room, std::string_view name) {
            return builder(ex, name).add(cache(ex, room));
        },
        true);

    add_cell("fallback/alone", [](executor, int) { return through(bw::fallback<int_result>(int_result())); });
    add_stacked("fallback", with_fallback);
    add_five();
    add_cell("gather, for each of two calls/alone", [](executor, int) -> client { return in_pairs; });
}

} // namespace bench
