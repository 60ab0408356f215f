#pragma once

#include "chance.hpp"

#include <queue>
#include <vector>

namespace traffic {

enum class replica_fault { none, refuses, hangs, is_slow, is_flaky, has_some_errors };

/// A replica with a fixed number of workers and a queue. It goes on working for callers who have given up.
class replica_model {
public:
    static constexpr double mean_work = 0.02; ///< In seconds.

    struct reply {
        bw::duration after;
        bool is_good;
    };

    explicit replica_model(int workers)
    {
        for (int i = 0; i < workers; ++i)
            free_at_.push(0);
    }

    reply answer(double now, replica_fault trouble, chance& dice)
    {
        using enum replica_fault;
        const bool fails = dice.happens(trouble == is_flaky ? 0.6 : trouble == has_some_errors ? 0.15 : 0);
        if (trouble == hangs)
            return {bw::forever, false};
        if (fails || trouble == refuses)
            return {std::chrono::microseconds(500), false};

        constexpr double spread = 0.3;
        const double work =
            mean_work * std::exp(spread * (dice.normal() - (spread / 2))) * (trouble == is_slow ? 10 : 1);
        const double done_at = std::max(free_at_.top(), now) + work;
        free_at_.pop();
        free_at_.push(done_at);
        return {from_seconds(done_at - now), true};
    }

private:
    std::priority_queue<double, std::vector<double>, std::greater<>> free_at_; // for each worker
};

} // namespace traffic
