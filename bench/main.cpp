// Runs the benchmarks, and adds a name and a figure for each to the file that FIGURES names.

#include "harness.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <thread>

namespace {

class figure_writer : public benchmark::ConsoleReporter {
public:
    explicit figure_writer(const char* path)
        : ConsoleReporter(OO_None), file_(path ? path : "", std::ios::app)
    {
    }

    // It is given a benchmark's repetitions, and then their statistics. Other work on the machine only ever
    // adds to one thread's time, so the least is kept. For threads and counters, the median is.
    void ReportRuns(const std::vector<Run>& runs) override
    {
        const Run& first = runs.front();
        const bool wants_median = first.repetitions > 1 && (first.threads > 1 || !first.counters.empty());
        if (wants_median != (first.run_type == Run::RT_Aggregate))
            return;
        const Run& run = wants_median ? *std::ranges::find(runs, "median", &Run::aggregate_name)
                                      : *std::ranges::min_element(runs, {}, &Run::GetAdjustedRealTime);
        ConsoleReporter::ReportRuns({run});
        file_ << run.run_name.function_name << '\t' << run.GetAdjustedRealTime() << '\n';
        for (const auto& counter : run.counters)
            file_ << run.run_name.function_name << '/' << counter.first << '\t' << counter.second.value
                  << '\n';
    }

private:
    std::ofstream file_;
};

} // namespace

int main(int argc, char** argv)
{
    figure_writer writer(std::getenv("FIGURES")); // NOLINT(concurrency-mt-unsafe): no thread has started
    // Until a second thread has existed, the C library skips locks and atomics that a real service pays for.
    std::jthread([] {}).join();
    benchmark::Initialize(&argc, argv);
    if (benchmark::ReportUnrecognizedArguments(argc, argv))
        return 2;
    bench::register_headline();
    bench::register_endings();
    bench::register_interfaces();
    bench::register_scale();
    bench::register_http();
    benchmark::RunSpecifiedBenchmarks(&writer);
}
