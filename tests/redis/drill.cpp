// Eight instances and a real store. Prints what it measures, and fails if a promise is not kept.

#include "test_fleet.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <thread>

namespace {

using namespace std::chrono_literals;
using std::this_thread::sleep_for;
using steady = std::chrono::steady_clock;

constexpr int instances = 8;
constexpr int quorum = 5;
constexpr double quota = 1000; // as in instance.cpp
constexpr double burst = 400;

double seconds_since(steady::time_point began)
{
    return std::chrono::duration<double>(steady::now() - began).count();
}

/// Prints the store's load, for each instance, while `work` runs.
void print_load(test_fleet& fleet, const char* when, const std::function<void()>& work)
{
    fleet.store.command({"CONFIG", "RESETSTAT"});
    const auto began = steady::now();
    work();
    const double instance_seconds = seconds_since(began) * instances;
    const std::string stats = fleet.store.command({"INFO", "commandstats"});
    const auto figure = [&](const char* command, const std::string& name) {
        return std::stod(stats.substr(stats.find(name, stats.find(command)) + name.size())) /
               instance_seconds;
    };
    std::printf(
        "store load for each instance, %s: %.1f scripts and %.1f reads a second, %.2f ms of processor\n",
        when, figure("cmdstat_evalsha", "calls="), figure("cmdstat_xread:", "calls="),
        figure("cmdstat_evalsha", "usec=") / 1000);
}

long long measure_spread_ms(test_fleet& fleet)
{
    fleet.tell_all("service well");
    sleep_for(1200ms); // for the store to count those with traffic
    for (int i = 0; i < quorum; ++i)
        fleet.tell(i, "trip");
    sleep_for(400ms);
    const long long at_quorum = fleet.tell(quorum - 1)["opened_at_us"];
    long long last = at_quorum;
    for (int i = 0; i < instances; ++i) {
        auto figures = fleet.tell(i);
        last = figures["state"] == 1 ? std::max(last, figures["opened_at_us"]) : at_quorum + 999'999'000;
    }
    return (last - at_quorum + 999) / 1000;
}

long long count_trials(test_fleet& fleet)
{
    fleet.tell_all("service well");
    if (!fleet.all_become("state", 0))
        throw std::runtime_error("the fleet did not close");
    return fleet.sum("trials");
}

bool keeps_to_its_quota(test_fleet& fleet)
{
    const auto began = steady::now();
    // Twice the quota in all, and the busiest instance changes half way.
    constexpr std::array demands{1200, 400, 200, 100, 50, 30, 20, 0};
    print_load(fleet, "at full quota", [&] {
        for (const bool is_reversed : {false, true}) {
            for (int i = 0; i < instances; ++i)
                fleet.tell(is_reversed ? instances - 1 - i : i,
                           "demand " + std::to_string(demands.at(static_cast<std::size_t>(i))));
            sleep_for(5s);
        }
        fleet.tell_all("demand 0");
    });
    const double allowed = quota * seconds_since(began);
    const auto used = static_cast<double>(fleet.sum("admitted"));
    std::printf("quota: %.0f calls admitted of %.0f (%.1f%%); with the burst, %.0f at most\n", used, allowed,
                100 * used / allowed, allowed + burst);
    return used >= 0.9 * allowed && used <= allowed + burst;
}

long long count_failures_without_store(test_fleet& fleet)
{
    fleet.tell_all("demand 40");
    sleep_for(4s);
    const long long before = fleet.sum("failed") + fleet.sum("limited");
    const long long succeeded = fleet.sum("succeeded");
    fleet.store.freeze();
    sleep_for(1500ms);
    fleet.store.kill();
    sleep_for(1s);
    fleet.store.start();
    if (!fleet.all_become("connected", 1))
        throw std::runtime_error("the fleet did not rejoin");
    std::printf(
        "store frozen, killed and restarted: %lld calls succeeded meanwhile, and all instances rejoined\n",
        fleet.sum("succeeded") - succeeded);
    return fleet.sum("failed") + fleet.sum("limited") - before;
}

} // namespace

int main()
{
    test_fleet fleet(instances);
    print_load(fleet, "idle", [] { sleep_for(3s); });
    auto cost = fleet.tell(0, "time");
    std::printf("a call's time in the fleet, against alone: breaker %.2f times, rate limiter %.2f times\n",
                static_cast<double>(cost["breaker_ps"]) / static_cast<double>(cost["local_breaker_ps"]),
                static_cast<double>(cost["quota_ps"]) / static_cast<double>(cost["local_quota_ps"]));
    const long long spread_ms = measure_spread_ms(fleet);
    const long long trials = count_trials(fleet);
    const bool kept_to_quota = keeps_to_its_quota(fleet);
    const long long failed = count_failures_without_store(fleet);
    std::printf("spread_ms=%lld trials=%lld failed_without_store=%lld\n", spread_ms, trials, failed);
    return spread_ms <= 100 && trials <= 3 && failed == 0 && kept_to_quota ? 0 : 1;
}
