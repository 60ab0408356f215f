#include "scenario.hpp"

#include <csignal>
#include <cstdio>
#include <string>

#include <unistd.h>

namespace {

std::string replay; // for the seed that is running

extern "C" void name_seed_and_die(int signal)
{
    [[maybe_unused]] const auto written = ::write(STDERR_FILENO, replay.data(), replay.size());
    static_cast<void>(std::signal(signal, SIG_DFL));
    static_cast<void>(std::raise(signal));
}

} // namespace

int main(int argc, char** argv)
{
    if (argc != 3) {
        std::fputs("usage: simulation FIRST_SEED HOW_MANY\n", stderr);
        return 2;
    }
    for (const int signal : {SIGSEGV, SIGABRT, SIGTERM})
        static_cast<void>(std::signal(signal, name_seed_and_die));

    const std::uint64_t first = std::stoull(argv[1]);
    const std::uint64_t seeds = std::stoull(argv[2]);
    long long calls = 0;
    long long attempts = 0;
    for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
        replay = "replay with: " + std::string(argv[0]) + " " + std::to_string(seed) + " 1\n";
        const simulation::report result = simulation::run_scenario(seed);
        if (!result.broken.empty()) {
            std::printf("broken: %s\n%s", result.broken.c_str(), replay.c_str());
            return 1;
        }
        calls += result.calls;
        attempts += result.attempts;
    }
    std::printf("%s seeds, %lld calls, %lld attempts: every invariant held\n", argv[2], calls, attempts);
}
