#pragma once

#include "cohort.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>

namespace breakwater::detail {

/// Decides a bulkhead's limit from what became of each `cohort` of its calls.
///
/// While the service shows no strain, the limit doubles whenever it is needed. Strain is a standing queue
/// whose delay is growing, costs calls, or is held back only by the limit; or it is a rise in 429s. Every cut
/// is an experiment, which is undone unless the next cohort does better.
class limit_finder {
public:
    struct rules {
        std::int64_t min;
        std::int64_t initial;
        std::int64_t max;
        double tolerance;
    };

    explicit limit_finder(rules chosen) noexcept
        : rules_(chosen), limit_(chosen.initial), ceiling_(chosen.initial)
    {
    }

    std::int64_t limit() const noexcept { return limit_; }

    /// How far `raise` may take the limit.
    std::int64_t ceiling() const noexcept { return ceiling_; }

    /// How many calls the next cohort should have. Few are enough to see strain begin, but it takes more to
    /// steer.
    std::int64_t cohort_size() const noexcept
    {
        return has_found_capacity_ ? std::clamp<std::int64_t>(4 * limit_, 16, 256) : 48;
    }

    /// How long a served call usually takes when there is no queue; zero until that is known.
    duration unloaded_latency() const noexcept;

    void update(rules chosen) noexcept;

    /// A call has found no permit.
    void raise() noexcept;

    void judge(const cohort_summary& calls);

    /// Nothing has been learnt for a while, although calls are being made.
    void note_no_evidence() noexcept;

    /// No calls have been made for `length`. `last_calls` is what is known of those before.
    void note_idleness(duration length, const std::optional<cohort_summary>& last_calls) noexcept;

private:
    enum class strain : bool { delay, throttling };

    struct experiment {
        strain against;
        std::int64_t ceiling_before;
        double cut_by; ///< The logarithm of the ratio of concurrency before and after.
        cohort_summary before;
        bool seeks_baseline; ///< It goes on cutting for as long as that helps.
        bool follows_success = false;
    };

    bool has_collapsed(const cohort_summary& calls) noexcept;
    double surprise_at_losses(const cohort_summary& calls) const noexcept;
    void back_off(const cohort_summary& calls) noexcept;
    void judge_experiment(const cohort_summary& calls);
    void judge_delay(const cohort_summary& calls);
    void cut(strain against, const cohort_summary& calls, double to, bool seeks_baseline);
    void grow(const cohort_summary& calls);
    void grow_near_capacity(const cohort_summary& calls);
    void set_ceiling(std::int64_t next) noexcept;
    void adapt_baseline(const cohort_summary& calls) noexcept;
    void adapt_throttled_share(const cohort_summary& calls) noexcept;
    void set_baseline(const cohort_summary& calls) noexcept;
    double error_of(const cohort_summary& calls) const noexcept;
    bool is_slow(const cohort_summary& calls) const noexcept;
    bool is_throttled(const cohort_summary& calls) const noexcept;

    rules rules_;
    std::int64_t limit_;
    std::int64_t ceiling_;
    std::optional<experiment> experiment_;
    bool has_found_capacity_ = false;

    // The unloaded service. Delays are logarithms, so that a few slow calls do not outweigh the rest.
    double baseline_ = 0;
    double baseline_variance_ = 0;
    double baseline_samples_ = 0;
    std::optional<double> served_baseline_;
    double usual_lost_share_ = 0;
    double usual_throttled_share_ = 0;

    double last_delay_ = 0;
    double surprise_ = 0; // over the latest cohorts that lost most of their calls
    int rises_in_a_row_ = 0;
    int strains_in_a_row_ = 0;
    int cuts_ = 0;
    int calm_cohorts_ = 0; // negative while growth is held back
    duration unused_for_{};
    std::int64_t strained_at_ = 0;  // the concurrency that led to the last cut
    std::int64_t collapsed_at_ = 0; // the concurrency at which the service last stopped serving, or zero
    duration hold_{};               // how much longer the limit stays below that
};

} // namespace breakwater::detail
