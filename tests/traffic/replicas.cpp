// What callers get from a balancer with default options while replicas fail, on virtual time.

#include "replica_model.hpp"
#include "service.hpp"

#include <breakwater/breakwater.hpp>
#include <breakwater/testing.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>

#include <deque>
#include <iostream>
#include <map>
#include <numeric>

namespace traffic {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

enum class fault { none, refuses, hangs, is_slow, is_flaky, all_have_errors, all_refuse, all_hang };
constexpr std::array fault_names{"none",          "one refuses",  "one hangs",  "one is 10 times slower",
                                 "one fails 60%", "all fail 15%", "all refuse", "all hang"};

// In seconds.
constexpr double fault_begins = 10;
constexpr double fault_ends = 70;

struct setting {
    std::uint64_t seed;
    int replicas;
    int workers; ///< Of each replica.
    fault trouble;

    double rate() const { return 0.45 * replicas * workers / replica_model::mean_work; }
    bool hits_all() const { return trouble >= fault::all_have_errors; }

    replica_fault of_one_replica() const
    {
        using enum replica_fault;
        return std::array{none, refuses, hangs, is_slow, is_flaky, has_some_errors, refuses, hangs}.at(
            static_cast<std::size_t>(trouble));
    }
};

struct call_log {
    double began;
    double took = 0;
    bool was_served = false;
    int attempts = 0;
    bool began_at_first = false; ///< The first replica is the one that falls sick.
};

/// Poisson arrivals, through a retry, a balancer and a timeout, to replicas with queues.
class trial {
public:
    trial(const setting& chosen, double end)
        : chosen_(chosen), replicas_(static_cast<std::size_t>(chosen.replicas), replica_model(chosen.workers))
    {
        std::vector<std::string> names;
        while (names.size() < replicas_.size())
            names.push_back(std::to_string(names.size()));
        const auto guard = bw::pipeline_builder{context_}.retry().balancer(names).timeout(500ms).build();
        while (now() < end) {
            time_.advance(from_seconds(dice_.exponential() / chosen.rate()));
            asio::co_spawn(context_, call(guard, log_.emplace_back(call_log{now()})), asio::detached);
        }
        time_.run();
    }

    /// The mean of `measure` over the calls that began in [from, until).
    template <class Measure>
    double mean(double from, double until, Measure measure) const
    {
        const std::vector<double> values = all(from, until, measure);
        return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    }

    double p99(double from, double until) const
    {
        std::vector<double> values = all(from, until, &call_log::took);
        std::ranges::sort(values);
        return values[values.size() * 99 / 100];
    }

private:
    template <class Measure>
    std::vector<double> all(double from, double until, Measure measure) const
    {
        std::vector<double> values;
        for (const call_log& each : log_)
            if (each.began >= from && each.began < until)
                values.push_back(std::invoke(measure, each));
        return values;
    }

    double now() const { return to_seconds(time_.elapsed()); }

    asio::awaitable<void> call(const bw::pipeline<>& guard, call_log& entry)
    {
        const auto make_attempt = [this, &entry](bw::attempt current) { return attempt(entry, current); };
        const reply got = co_await guard(make_attempt);
        entry.was_served = !got.error;
        entry.took = now() - entry.began;
    }

    asio::awaitable<reply> attempt(call_log& entry, bw::attempt current)
    {
        const auto replica = static_cast<std::size_t>(current.endpoint[0] - '0');
        entry.began_at_first = entry.began_at_first || (replica == 0 && current.number == 1);
        ++entry.attempts;
        const bool is_hit =
            now() >= fault_begins && now() < fault_ends && (replica == 0 || chosen_.hits_all());
        const auto answer =
            replicas_[replica].answer(now(), is_hit ? chosen_.of_one_replica() : replica_fault::none, dice_);
        co_await bw::testing::sleep(answer.after);
        co_return answer.is_good ? reply() : reply{asio::error::connection_refused};
    }

    setting chosen_;
    chance dice_{chosen_.seed};
    std::vector<replica_model> replicas_;
    std::deque<call_log> log_;
    asio::io_context context_{1};
    bw::testing::virtual_time time_{context_, chosen_.seed};
};

/// The worst figure of each kind over all the settings, and whether each met its goal.
class scoreboard {
public:
    void at_least(const setting& chosen, const std::string& what, double figure, double goal)
    {
        add(chosen, what, figure, goal, -1);
    }
    void at_most(const setting& chosen, const std::string& what, double figure, double goal)
    {
        add(chosen, what, figure, goal, 1);
    }

    bool print() const
    {
        for (const auto& [row, figure] : worst_)
            std::cout << row << ": " << figure << '\n';
        std::cout << misses_ << " goals missed\n";
        return misses_ == 0;
    }

private:
    void add(const setting& chosen, const std::string& what, double figure, double goal, double worse)
    {
        const std::string row = fault_names.at(static_cast<std::size_t>(chosen.trouble)) + (", " + what);
        double& worst = worst_.try_emplace(row, figure).first->second;
        worst = worse * std::max(worse * worst, worse * figure);
        if (worse * figure <= worse * goal)
            return;
        ++misses_;
        std::cout << "seed " << chosen.seed << ", " << chosen.replicas << " replicas of " << chosen.workers
                  << " workers, " << row << " is " << figure << ", and the goal is " << goal << '\n';
    }

    std::map<std::string, double> worst_;
    int misses_ = 0;
};

void check_one_sick(const setting& chosen, double healthy_p99, scoreboard& board)
{
    const trial run(chosen, fault_ends + 90);
    board.at_least(chosen, "share served", run.mean(fault_begins + 3, fault_ends + 90, &call_log::was_served),
                   0.999);
    if (chosen.replicas >= 3)
        board.at_most(chosen, "p99 against a healthy set",
                      run.p99(fault_begins + 3, fault_ends) / healthy_p99, 1.5);
    board.at_least(chosen, "part of its fair share after healing",
                   chosen.replicas * run.mean(fault_ends + 70, fault_ends + 90, &call_log::began_at_first),
                   0.85);
}

void check_all_sick(const setting& chosen, scoreboard& board)
{
    const trial run(chosen, fault_ends + 60);
    if (chosen.trouble == fault::all_have_errors) {
        board.at_least(chosen, "share served", run.mean(fault_begins, fault_ends, &call_log::was_served),
                       0.99);
        return;
    }
    board.at_most(chosen, "attempts for each call",
                  run.mean(fault_begins + 3, fault_ends, &call_log::attempts), 0.05);
    board.at_least(chosen, "share served from 20 s after healing",
                   run.mean(fault_ends + 20, fault_ends + 60, &call_log::was_served), 0.999);
}

void check(std::uint64_t seed, int replicas, int workers, scoreboard& board)
{
    using enum fault;
    const double healthy_p99 =
        trial({seed, replicas, workers, none}, fault_ends).p99(fault_begins, fault_ends);
    for (const fault each : {refuses, hangs, is_slow, is_flaky})
        check_one_sick({seed, replicas, workers, each}, healthy_p99, board);
    for (const fault each : {all_have_errors, all_refuse, all_hang})
        check_all_sick({seed, replicas, workers, each}, board);
}

} // namespace
} // namespace traffic

int main(int argc, char** argv)
{
    if (argc != 3) {
        std::cerr << "usage: replica_simulation FIRST_SEED HOW_MANY\n";
        return 2;
    }
    traffic::scoreboard board;
    const std::uint64_t first = std::stoull(argv[1]);
    for (std::uint64_t seed = first; seed < first + std::stoull(argv[2]); ++seed)
        for (const int replicas : {2, 3, 8})
            for (const int workers : {4, 16})
                traffic::check(seed, replicas, workers, board);
    return board.print() ? 0 : 1;
}
