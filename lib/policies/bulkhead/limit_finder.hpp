#pragma once

#include <breakwater/time.hpp>

#include <cstdint>
#include <optional>
#include <vector>

namespace breakwater::detail {

/// Decides a bulkhead's limit from the latency of its calls.
///
/// It compares each round's median with the least seen. Above the tolerance, the limit is cut in proportion;
/// otherwise it grows while it is being used. Latency may also rise because the service has changed, so now
/// and then one round runs at half the limit, to measure the unloaded latency afresh.
class limit_finder {
public:
    struct rules {
        std::int64_t min;
        std::int64_t initial;
        std::int64_t max;
        double tolerance;
    };

    explicit limit_finder(rules chosen) : rules_(chosen), limit_(static_cast<double>(chosen.initial)) {}

    std::int64_t limit() const noexcept;
    void update(rules chosen) noexcept;

    /// Takes one call that ran beside `running` others, itself among them. True if it ends a round.
    bool record(time_point began, time_point ended, std::int64_t running);

private:
    void end_round(duration median);
    void end_probe(duration median);

    rules rules_;
    double limit_;
    duration unloaded_ = forever;
    time_point round_began_ = time_point::min();
    std::vector<duration> samples_;
    std::int64_t most_running_ = 0;
    int loaded_rounds_ = 0;
    int cuts_in_a_row_ = 0;
    bool is_probing_ = false;
};

} // namespace breakwater::detail
