// Sends seeded traffic through stacks of policies, and checks what the callers got.

#include "outcomes.hpp"

#include <iostream>

int main(int argc, char** argv)
{
    if (argc != 3) {
        std::cerr << "usage: traffic_simulation FIRST_SEED HOW_MANY\n";
        return 2;
    }
    const std::uint64_t first = std::stoull(argv[1]);
    const std::uint64_t seeds = std::stoull(argv[2]);
    std::array<int, traffic::promise_names.size()> checked{};
    std::array<int, traffic::promise_names.size()> held{};
    std::uint64_t failed = 0;
    for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
        const traffic::scenario drawn(seed);
        bool has_failed = false;
        for (const auto& [about, breach] : traffic::check(drawn)) {
            const auto index = static_cast<std::size_t>(about);
            ++checked.at(index);
            held.at(index) += breach.empty() ? 1 : 0;
            has_failed = has_failed || !breach.empty();
            if (!breach.empty())
                std::cout << "seed " << seed << ": " << traffic::promise_names.at(index) << ": " << breach
                          << '\n';
        }
        if (has_failed) {
            ++failed;
            std::cout << to_string(drawn) << std::flush;
        }
    }
    for (std::size_t i = 0; i < checked.size(); ++i)
        std::cout << traffic::promise_names.at(i) << ": held in " << held.at(i) << " of " << checked.at(i)
                  << '\n';
    std::cout << seeds - failed << " of " << seeds << " seeds held\n";
    return failed * 200 <= seeds ? 0 : 1; // at least 99.5% must hold
}
