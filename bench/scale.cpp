// Many calls suspended at once under deadlines.

#include "harness.hpp"

#include <boost/asio/detached.hpp>

#include <algorithm>
#include <optional>
#include <random>
#include <thread>
#include <vector>

#include <malloc.h>

namespace bench {
namespace {

using handler = asio::async_result<asio::use_awaitable_t<>, void()>::handler_type;

enum class deadlines { none, equal, mixed, expiring_together, expiring_spread };

/// Calls that wait until they are released or cancelled, at next to no cost of their own.
class crowd {
public:
    crowd(std::size_t size, deadlines kind) : kind_(kind), waiting_(size) { lateness_.reserve(size); }

    void gather()
    {
        std::mt19937 random(1);
        // Long enough for the last call to have started.
        const bw::time_point first = bw::clock_type::now() + 50ms + (waiting_.size() * 10us);
        const bw::duration spread = 100ms + (waiting_.size() * 5us);
        for (std::size_t i = 0; i < waiting_.size(); ++i) {
            const bw::duration offset = spread * static_cast<int>(random() % 1'000'000) / 1'000'000;
            bw::time_point deadline = bw::never;
            if (kind_ == deadlines::mixed)
                deadline = first + 10min + offset;
            else if (kind_ == deadlines::expiring_together)
                deadline = first;
            else if (kind_ == deadlines::expiring_spread)
                deadline = first + offset;
            home_.context.restart();
            asio::co_spawn(home_.context, call(i, deadline), asio::detached);
            // A call whose deadline has passed already never comes to wait.
            while (!waiting_[i] && home_.context.poll_one() > 0) {
            }
        }
    }

    void disperse()
    {
        if (kind_ < deadlines::expiring_together)
            for (std::size_t i = 0; i < waiting_.size(); ++i)
                release(i);
        home_.context.restart();
        home_.context.run();
    }

    double lateness_us(double quantile)
    {
        const auto at =
            lateness_.begin() + static_cast<std::ptrdiff_t>(quantile * static_cast<double>(lateness_.size()));
        std::ranges::nth_element(lateness_, at);
        return std::chrono::duration<double, std::micro>(*at).count();
    }

private:
    awaitable<int_result> call(std::size_t index, bw::time_point deadline)
    {
        const auto body = [this, index, deadline] { return wait(index, deadline); };
        if (kind_ == deadlines::none)
            return body();
        return deadline == bw::never ? guard_(body) : guard_(body, {.deadline = deadline});
    }

    awaitable<int_result> wait(std::size_t index, bw::time_point deadline)
    {
        const auto park = [this, index](handler resume) {
            if (auto slot = resume.get_cancellation_slot(); slot.is_connected())
                slot.assign([this, index](asio::cancellation_type) { release(index); });
            waiting_[index].emplace(std::move(resume));
        };
        co_await asio::async_initiate<const asio::use_awaitable_t<>&, void()>(park, asio::use_awaitable);
        if (kind_ < deadlines::expiring_together)
            co_return 1;
        lateness_.push_back(bw::clock_type::now() - deadline);
        co_return bw::error_code(asio::error::operation_aborted);
    }

    void release(std::size_t index)
    {
        asio::post(std::move(*waiting_[index]));
        waiting_[index].reset();
    }

    deadlines kind_;
    place home_{venue::serial};
    bw::pipeline<int_result> guard_ = bw::pipeline_builder{home_.context}
                                          .fallback(int_result())
                                          .retry()
                                          .circuit_breaker()
                                          .bulkhead({.max_concurrent = 1'000'000})
                                          .timeout(1h)
                                          .build();
    std::vector<std::optional<handler>> waiting_;
    std::vector<bw::duration> lateness_;
};

/// Has the heap own the memory already. A virtual machine's first touch of a page costs more than a call
/// does.
void reserve_heap(std::size_t calls)
{
    ::mallopt(M_TRIM_THRESHOLD, -1); // NOLINT(concurrency-mt-unsafe): no other thread is at work
    const std::vector<std::vector<char>> touched(calls, std::vector<char>(3000));
    benchmark::DoNotOptimize(touched.data());
}

void measure(benchmark::State& state, std::size_t size, deadlines kind)
{
    reserve_heap(size);
    while (state.KeepRunning()) {
        crowd calls(size, kind);
        const std::size_t heap = ::mallinfo2().uordblks;
        const std::clock_t began = std::clock();
        calls.gather();
        const auto each = static_cast<double>(size);
        const std::clock_t gathered = std::clock();
        state.counters["bytes"] = static_cast<double>(::mallinfo2().uordblks - heap) / each;
        const std::clock_t resumed = std::clock();
        calls.disperse();
        state.counters["ns"] =
            static_cast<double>(std::clock() - resumed + gathered - began) * 1e9 / CLOCKS_PER_SEC / each;
        if (kind >= deadlines::expiring_together) {
            state.counters["p50"] = calls.lateness_us(0.5);
            state.counters["p99"] = calls.lateness_us(0.99);
        }
    }
}

} // namespace

void register_scale()
{
    const std::array kinds{std::pair(deadlines::none, "bare"), std::pair(deadlines::equal, "equal"),
                           std::pair(deadlines::mixed, "mixed"),
                           std::pair(deadlines::expiring_spread, "all expire, spread out"),
                           std::pair(deadlines::expiring_together, "all expire at once")};
    for (const std::size_t size : {1000U, 100'000U, 1'000'000U}) {
        for (const auto& kind : kinds) {
            // On a new thread, whose caches of walks and frames are empty, so that all memory is counted.
            const auto run = [size, kind](benchmark::State& state) {
                // Only the main arena keeps what is freed.
                ::mallopt(M_ARENA_MAX, 1); // NOLINT(concurrency-mt-unsafe): no other thread is at work
                std::jthread(measure, std::ref(state), size, kind.first).join();
            };
            benchmark::RegisterBenchmark(("scale/" + std::to_string(size) + "/" + kind.second).c_str(), run)
                ->Iterations(1)
                ->Repetitions(size < 1'000'000 ? 3 : 1);
        }
    }
}

} // namespace bench
