// A server that is offered more than it can do: unprotected, with a fixed bulkhead, and with a load shedder.

#include "overload.hpp"

#include "open_loop.hpp"

#include <breakwater/testing.hpp>

#include <support/child_process.hpp>
#include <support/loopback.hpp>

#include <algorithm>
#include <filesystem>
#include <map>

namespace loopback {
namespace {

constexpr bw::duration patience = 100ms;
constexpr bw::duration settling = 2s;
constexpr bw::duration steady = 4s;
constexpr std::array protections{"none", "bulkhead", "shedder"};

struct traffic_summary {
    double offered = 0; ///< A second.
    double served = 0;
    double median_ms = 0;
    bw::duration last_unserved{};

    std::string percent() const { return fixed(100 * served / offered, 1) + '%'; }
};

enum class calls { all, urgent };

bool is_urgent(std::size_t number)
{
    return number % 10 == 0;
}

traffic_summary summarise(const std::vector<call_record>& records, bw::duration from, bw::duration until,
                          calls which = calls::all)
{
    traffic_summary sum;
    std::vector<bw::duration> latencies;
    const double weight = 1s / std::chrono::duration<double>(until - from);
    for (std::size_t i = 0; i < records.size(); ++i) {
        const call_record& each = records[i];
        if (each.began < from || each.began >= until || (which == calls::urgent && !is_urgent(i)))
            continue;
        sum.offered += weight;
        if (each.was_served && each.took <= patience) {
            sum.served += weight;
            latencies.push_back(each.took);
        } else {
            sum.last_unserved = each.began;
        }
    }
    std::ranges::sort(latencies);
    if (!latencies.empty())
        sum.median_ms = std::chrono::duration<double, std::milli>(latencies[latencies.size() / 2]).count();
    return sum;
}

/// A server in another process, and a client that has no policy but its patience.
class trial {
public:
    explicit trial(const char* protection)
        : server_({std::filesystem::read_symlink("/proc/self/exe"), "serve", protection, port_}),
          client_(context_, "user", {"http://127.0.0.1:" + port_},
                  {.pipeline = bw::pipeline_builder{context_}.timeout(patience).build(),
                   .max_connections = 10'000})
    {
        wait_until_listening(port_, "the server");
    }

    /// Offers each rate in turn, for the time that stands beside it.
    std::vector<std::vector<call_record>> run(const std::vector<std::pair<double, bw::duration>>& phases)
    {
        std::vector<std::vector<call_record>> records(phases.size());
        const caller call = [this](std::size_t number) { return get(number); };
        const auto phase = [&](std::size_t index, bw::duration delay) -> awaitable<void> {
            co_await bw::testing::sleep(delay);
            records[index] = co_await offer(phases[index].first, phases[index].second, call);
        };
        // Side by side, so that one begins while the last calls of another are still running.
        const auto all = [&]() -> awaitable<void> {
            std::vector<awaitable<void>> each;
            for (bw::duration delay{}; each.size() < phases.size(); delay += phases[each.size() - 1].second)
                each.push_back(phase(each.size(), delay));
            co_await bw::gather(std::move(each));
        };
        run_until_done(context_, all());
        return records;
    }

    /// What the server can do in a second, when a few callers keep it busy.
    double measure_capacity()
    {
        constexpr auto length = 2s;
        double served = 0;
        const bw::time_point end = bw::clock_type::now() + length;
        const auto keep_calling = [&]() -> awaitable<void> {
            while (bw::clock_type::now() < end)
                served += co_await get(1) ? 1 : 0;
        };
        const auto all = [&]() -> awaitable<void> {
            co_await bw::gather(keep_calling(), keep_calling(), keep_calling(), keep_calling());
        };
        run_until_done(context_, all());
        return served / length.count();
    }

private:
    awaitable<bool> get(std::size_t number)
    {
        co_return is_ok(co_await client_.get(is_urgent(number) ? urgent_target : "/", bw::as_outcome));
    }

    std::string port_ = free_port();
    child_process server_;
    asio::io_context context_{1};
    bw::http::client client_;
};

using curve = std::vector<std::pair<double, double>>; // offered load and goodput, as multiples of capacity

void draw(const std::map<std::string, curve>& curves, const std::string& path)
{
    bench::svg chart(640, 320);
    const auto x_of = [](double load) { return 60 + (140 * load); };
    const auto y_of = [](double goodput) { return 270 - (220 * goodput); };
    for (const double goodput : {0.0, 0.25, 0.5, 0.75, 1.0}) {
        chart.bar(x_of(0), y_of(goodput), x_of(4) - x_of(0), 1, "#dddddd");
        chart.text(x_of(0) - 6, y_of(goodput) + 4, fixed(100 * goodput) + '%', "end");
    }
    for (const double load : {0, 1, 2, 3, 4})
        chart.text(x_of(load), 288, fixed(load) + 'x', "middle");
    chart.text(x_of(2), 308, "Offered load, as a multiple of capacity", "middle");
    chart.text(10, 22, "Served within 100 ms, as a share of capacity");
    constexpr std::array labels{"unprotected", "bulkhead of 16", "load shedder"};
    for (std::size_t i = 0; i < protections.size(); ++i) {
        curve points;
        for (const auto& [load, goodput] : curves.at(protections.at(i)))
            points.emplace_back(x_of(load), y_of(goodput));
        chart.line(points, bench::svg::colours.at(i), i == 1 ? "6 4" : "none");
        chart.text(320 + (105 * static_cast<double>(i)), 22, labels.at(i), "start",
                   bench::svg::colours.at(i));
    }
    chart.save(path);
}

void compare_protections(double capacity, const std::string& folder)
{
    std::map<std::string, curve> curves;
    bench::print_heads({"Offered load", "Served a second: unprotected", "Bulkhead of 16", "Load shedder"});
    for (const double load : {0.6, 0.9, 1.2, 2.0, 3.0, 4.0}) {
        bench::cells row{fixed(load, 1) + 'x'};
        for (const char* protection : protections) {
            const auto records = trial(protection).run({{load * capacity, settling + steady}});
            const double served = summarise(records[0], settling, settling + steady).served;
            curves[protection].emplace_back(load, served / capacity);
            row.push_back(fixed(served));
        }
        bench::print_row(row);
    }
    draw(curves, folder + "/overload.svg");
}

void check_shedder(double capacity)
{
    constexpr bw::duration overload = settling + 8s;
    const auto records =
        trial("shedder").run({{0.6 * capacity, steady}, {3 * capacity, overload}, {0.6 * capacity, steady}});
    const traffic_summary calm = summarise(records[0], 0s, steady);
    const traffic_summary swamped = summarise(records[1], settling, overload);
    const traffic_summary urgent = summarise(records[1], settling, overload, calls::urgent);
    // Every request costs this much to read and to answer, whether or not it is refused.
    const double work = std::chrono::duration<double>(work_per_request).count();
    const double handling = (1 / capacity) - work;
    const double allowed = (1 - (swamped.offered * handling)) / work;
    const auto in_ms = [](bw::duration length) {
        return fixed(std::chrono::duration<double, std::milli>(length).count()) + " ms";
    };

    bench::print_heads({"With the load shedder", "Measured"});
    bench::print_row({"Capacity, in requests a second", fixed(capacity)});
    bench::print_row({"At 0.6x, served", calm.percent()});
    bench::print_row({"At 3x, served a second", fixed(swamped.served)});
    bench::print_row(
        {"That as a share of what the processor allows", fixed(100 * swamped.served / allowed, 1) + '%'});
    bench::print_row({"At 3x, served of the high-priority tenth", urgent.percent()});
    bench::print_row({"Its median latency at 0.6x and at 3x",
                      fixed(calm.median_ms, 1) + " ms and " + fixed(urgent.median_ms, 1) + " ms"});
    bench::print_row({"Last high-priority request lost, after the overload begins",
                      in_ms(summarise(records[1], 0s, settling, calls::urgent).last_unserved)});
    bench::print_row({"Last request lost, after the overload ends",
                      in_ms(summarise(records[2], 0s, steady).last_unserved)});
}

} // namespace

void drill_overload(const std::string& folder)
{
    const double capacity = trial("none").measure_capacity();
    check_shedder(capacity);
    compare_protections(capacity, folder);
}

} // namespace loopback
