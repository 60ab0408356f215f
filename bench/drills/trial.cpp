#include "trial.hpp"

#include <breakwater/testing.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>

#include <algorithm>
#include <random>

namespace drills {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

class run {
public:
    explicit run(const setting& chosen) : setting_(chosen)
    {
        result_.seconds.resize(static_cast<std::size_t>(chosen.seconds));
    }

    trial under(const std::function<void(bw::pipeline_builder<>&)>& protect)
    {
        bw::pipeline_builder builder{context_, "drill"};
        protect(builder);
        const bw::registry registry{context_};
        const auto guard = registry.add(builder.build());
        std::mt19937_64 arrivals(1);
        std::exponential_distribution<double> gap(setting_.calls_per_second);
        while (this_second() < setting_.seconds) {
            asio::co_spawn(context_, call(guard, result_.seconds[static_cast<std::size_t>(this_second())]),
                           asio::detached);
            time_.advance(std::chrono::duration<double>(gap(arrivals)));
        }
        time_.run();
        const auto after = registry.snapshot();
        for (const auto& [to, times] : after.front().transitions)
            result_.times_opened += to.second == bw::circuit_state::open ? static_cast<int>(times) : 0;
        return result_;
    }

private:
    int this_second() const { return static_cast<int>(time_.elapsed() / 1s); }

    asio::awaitable<void> call(bw::pipeline<> guard, second& record)
    {
        const bw::time_point began = time_.now();
        ++record.offered;
        const bw::error_code error = co_await guard([&] { return serve(record); });
        record.good += error ? 0 : 1;
        if (error != bw::errc::bulkhead_full && error != bw::errc::circuit_open)
            record.latencies_ms.push_back(
                std::chrono::duration<double, std::milli>(time_.now() - began).count());
    }

    asio::awaitable<bw::error_code> serve(second& record)
    {
        ++record.reached;
        const conditions now = setting_.service(this_second());
        free_at_.resize(static_cast<std::size_t>(now.workers), *std::ranges::min_element(free_at_));
        bw::time_point& worker = *std::ranges::min_element(free_at_);
        if (now.is_down || worker > time_.now() + now.longest_queue)
            co_return asio::error::connection_refused;
        const double factor = (0.8 + (0.4 * unit_(chance_))) * (unit_(chance_) < now.slow_share ? 50 : 1);
        worker = std::max(worker, time_.now()) + bw::time_span(now.work * factor).get();
        co_await bw::testing::sleep(worker - time_.now());
        co_return bw::error_code();
    }

    const setting& setting_;
    trial result_;
    std::vector<bw::time_point> free_at_{bw::time_point()};
    std::mt19937_64 chance_{2};
    std::uniform_real_distribution<double> unit_;
    asio::io_context context_{1};
    bw::testing::virtual_time time_{context_};
};

} // namespace

second trial::over(int from, int to) const
{
    second sum;
    for (auto each = seconds.begin() + from; each != seconds.begin() + to; ++each) {
        sum.offered += each->offered;
        sum.reached += each->reached;
        sum.good += each->good;
        sum.latencies_ms.insert(sum.latencies_ms.end(), each->latencies_ms.begin(), each->latencies_ms.end());
    }
    return sum;
}

double p99(second span)
{
    std::ranges::sort(span.latencies_ms);
    return span.latencies_ms.empty() ? 0 : span.latencies_ms[span.latencies_ms.size() * 99 / 100];
}

trial run_trial(const setting& chosen, const std::function<void(bw::pipeline_builder<>&)>& protect)
{
    return run(chosen).under(protect);
}

} // namespace drills
