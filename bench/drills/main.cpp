// Five outages on virtual time, each met unprotected, with plain retries and with Breakwater.
// Prints a table, draws a chart, and fails if Breakwater misses a goal.

#include "../svg.hpp"
#include "trial.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <limits>

namespace {

using namespace drills;
using namespace std::chrono_literals;
using bench::fixed;
using builder = bw::pipeline_builder<>;

struct measure {
    std::string name;
    std::function<double(const trial&)> of;
    std::string goal = {};
    std::function<bool(double ours, double unprotected)> is_met = {};
};

struct drill {
    std::string title;
    setting world;
    bw::duration patience; ///< The timeout of each attempt without Breakwater.
    std::function<void(builder&)> breakwater;
    std::string charted;
    std::function<double(const second&)> point;
    std::vector<measure> measures;
};

double load(const second& span)
{
    return static_cast<double>(span.reached) / span.offered;
}

double goodput(const second& span)
{
    return 100.0 * span.good / span.offered;
}

double seconds_to_recover(const trial& run, int from)
{
    int last_bad = from - 1;
    for (int each = from; each < std::ssize(run.seconds); ++each)
        last_bad = goodput(run.over(each, each + 1)) < 90 ? each : last_bad;
    return last_bad + 1 == std::ssize(run.seconds) ? std::numeric_limits<double>::infinity()
                                                   : last_bad + 1 - from;
}

auto at_most(double limit)
{
    return [limit](double ours, double /*unprotected*/) { return ours <= limit; };
}

std::vector<drill> all_drills()
{
    return {
        {"A total outage, from 5 s to 25 s",
         {30, 1000, [](int at) { return conditions{.workers = 40, .is_down = at >= 5 && at < 25}; }},
         500ms,
         [](builder& stack) { stack.retry().timeout(500ms); },
         "calls to the service for each one offered",
         load,
         {{"load on the service, times the offered", [](const trial& run) { return load(run.over(5, 24)); },
           "at most 1.25", at_most(1.25)}}},
        {"Capacity falls to a fifth, from 5 s to 10 s",
         {40, 400, [](int at) { return conditions{.workers = at >= 5 && at < 10 ? 1 : 5}; }},
         500ms,
         [](builder& stack) { stack.retry().circuit_breaker().bulkhead().timeout(500ms); },
         "goodput, % of offered",
         goodput,
         {{"seconds until goodput is back to 90%",
           [](const trial& run) { return seconds_to_recover(run, 10); }, "at most 20", at_most(20)}}},
        {"A healthy service, at 1.5 times what the bulkhead admits",
         {20, 750, [](int) { return conditions{.workers = 50, .work = 20ms}; }},
         200ms,
         [](builder& stack) {
             stack.timeout(200ms).circuit_breaker().bulkhead({.max_concurrent = 10, .max_queued = 1000});
         },
         "goodput, % of offered",
         goodput,
         {{"times the breaker opened", [](const trial& run) { return run.times_opened; }, "0", at_most(0)},
          {"goodput, % (the bulkhead admits 67)",
           [](const trial& run) { return goodput(run.over(5, 20)); }}}},
        {"Overload, and capacity halves at 10 s",
         {30, 1200, [](int at) { return conditions{.workers = at < 10 ? 20 : 10, .work = 20ms}; }},
         1s,
         [](builder& stack) {
             stack.bulkhead({.max_concurrent = 500, .adaptive = bw::adaptive_limit{}}).timeout(1s);
         },
         "good calls a second",
         [](const second& span) { return span.good; },
         {{"goodput, % of the possible", [](const trial& run) { return run.over(10, 30).good / 100.0; },
           "at least 90", [](double ours, double) { return ours >= 90; }},
          {"p99 of admitted calls, times the unloaded",
           [](const trial& run) { return p99(run.over(10, 30)) / 24; }, "under 3", at_most(3)}}},
        {"2% of replies are 50 times slower",
         {20, 500, [](int) { return conditions{.workers = 100, .slow_share = 0.02}; }},
         1s,
         [](builder& stack) { stack.hedge({.quantile = 0.95}).timeout(1s); },
         "p99, ms",
         p99,
         {{"p99, ms", [](const trial& run) { return p99(run.over(0, 20)); }, "a fifth",
           [](double ours, double unprotected) { return ours * 5 <= unprotected; }},
          {"load on the service, times the offered", [](const trial& run) { return load(run.over(0, 20)); },
           "at most 1.1", at_most(1.1)}}},
    };
}

void draw(bench::svg& picture, double top, const drill& shown, const std::array<trial, 3>& runs)
{
    constexpr std::array dashes{"2 3", "7 3", "none"};
    constexpr double left = 50;
    constexpr double width = 640;
    constexpr double height = 90;
    double highest = 0;
    for (const trial& run : runs)
        for (const second& each : run.seconds)
            highest = std::max(highest, shown.point(each));
    const double bottom = top + 20 + height;
    picture.text(left, top + 10, shown.title + ": " + shown.charted);
    picture.bar(left, top + 20, width, height, "#f4f4f4");
    picture.text(left - 5, top + 28, fixed(highest), "end");
    picture.text(left - 5, bottom, "0", "end");
    for (int at = 0; at < shown.world.seconds; at += 5)
        picture.text(left + (width * at / (shown.world.seconds - 1)), bottom + 14, std::to_string(at) + " s",
                     "middle");
    for (std::size_t i = 0; i < runs.size(); ++i) {
        std::vector<std::pair<double, double>> points;
        points.reserve(runs[i].seconds.size());
        for (const second& each : runs[i].seconds)
            points.emplace_back(left +
                                    (width * static_cast<double>(points.size()) / (shown.world.seconds - 1)),
                                bottom - (height * shown.point(each) / highest));
        picture.line(points, bench::svg::colours[i], dashes[i]);
    }
}

} // namespace

int main(int argc, char** argv)
{
    if (argc != 2) {
        std::cerr << "usage: drills FOLDER_FOR_THE_CHART\n";
        return 2;
    }
    bench::svg picture(720, 770);
    picture.text(50, 18, "unprotected (dotted)", "start", bench::svg::colours[0]);
    picture.text(200, 18, "plain retries (dashed)", "start", bench::svg::colours[1]);
    picture.text(360, 18, "Breakwater (solid)", "start", bench::svg::colours[2]);
    std::cout << "\n| Drill | Measure | Unprotected | Plain retries | Breakwater | Goal |\n| --- | --- | --- "
                 "| --- | --- | --- |\n";
    bool are_all_met = true;
    double top = 35;
    for (const drill& each : all_drills()) {
        const bw::retry_options plain{.backoff = bw::constant_backoff{50ms},
                                      .budget = bw::retry_budget::unlimited()};
        const std::array runs{
            run_trial(each.world, [&](builder& stack) { stack.timeout(each.patience); }),
            run_trial(each.world, [&](builder& stack) { stack.retry(plain).timeout(each.patience); }),
            run_trial(each.world, each.breakwater)};
        for (const measure& taken : each.measures) {
            std::cout << "| " << (&taken == &each.measures.front() ? each.title : "") << " | " << taken.name;
            for (const trial& run : runs)
                std::cout << " | "
                          << (std::isinf(taken.of(run)) ? "never"
                                                        : fixed(taken.of(run), taken.of(run) < 10 ? 2 : 0));
            const bool is_met = !taken.is_met || taken.is_met(taken.of(runs[2]), taken.of(runs[0]));
            std::cout << " | " << taken.goal << (is_met ? "" : ": **missed**") << " |\n";
            are_all_met = are_all_met && is_met;
        }
        draw(picture, top, each, runs);
        top += 146;
    }
    picture.save(std::string(argv[1]) + "/drills.svg");
    return are_all_met ? 0 : 1;
}
