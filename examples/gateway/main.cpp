#include "drill.hpp"

#include <cstdio>
#include <exception>
#include <map>
#include <span>
#include <string_view>

namespace {

using namespace shop;
using namespace std::chrono_literals;

constexpr const char* usage = "usage: gateway [--fault hang|500|refuse] [--quick]\n"
                              "  --fault  how the stock service breaks (default: hang)\n"
                              "  --quick  a shorter outage, and only with Breakwater\n";

void compare(const drill_result& with, const drill_result& without)
{
    const auto row = [](const char* name, double left, double right) {
        std::printf("%-40s %10.0f %10.0f\n", name, left, right);
    };
    std::printf("\n%-40s %10s %10s\n", "The same outage", "Breakwater", "no policy");
    row("clients answered", with.clients.answered, without.clients.answered);
    row("  of them, with a fallback for one part", with.clients.degraded, without.clients.degraded);
    row("clients not answered", with.clients.failed, without.clients.failed);
    row("p99 latency, ms", with.clients.p99_ms(), without.clients.p99_ms());
    row("calls a second to the broken service", with.attempts_with_all_lost, without.attempts_with_all_lost);
}

bool verify(const drill_result& result)
{
    const auto check = [](bool holds, const std::string& claim) {
        std::printf("%s: %s\n", holds ? "ok" : "FAILED", claim.c_str());
        return holds;
    };
    std::puts("");
    const bool answered =
        check(result.clients.failed == 0 && result.clients.answered > 0, "every client was answered");
    const bool routed =
        check(result.with_one_lost.degraded == 0, "with one replica broken, no answer was degraded");
    const bool spared = check(result.attempts_with_all_lost < traffic::per_second / 2,
                              "with all broken, most calls were kept from them");
    const bool recovered =
        check(result.at_the_end.degraded == 0, "answers were whole again after the service healed");
    return answered && routed && spared && recovered;
}

int run(std::span<char*> arguments)
{
    const std::map<std::string_view, fault> faults{
        {"hang", fault::hang}, {"500", fault::error}, {"refuse", fault::refuse}};
    drill_plan plan;
    bool is_quick = false;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const std::string_view option = arguments[i];
        if (option == "--quick") {
            is_quick = true;
            plan = {plan.kind, 500ms, 1000ms, 3000ms, 2000ms};
        } else if (option == "--fault" && i + 1 < arguments.size() && faults.contains(arguments[i + 1])) {
            plan.kind = faults.at(arguments[++i]);
        } else {
            std::fputs(usage, stderr);
            return 2;
        }
    }

    std::printf("With Breakwater: %d clients a second, each page from three services\n", traffic::per_second);
    const drill_result with = run_drill(plan, true);
    if (!is_quick) {
        std::puts("\nWith no policy");
        compare(with, run_drill(plan, false));
    }
    return verify(with) ? 0 : 1;
}

} // namespace

int main(int argc, char** argv)
{
    try {
        return run(std::span(argv, static_cast<std::size_t>(argc)).subspan(1));
    } catch (const std::exception& error) {
        std::fprintf(stderr, "gateway: %s\n", error.what());
        return 1;
    }
}
