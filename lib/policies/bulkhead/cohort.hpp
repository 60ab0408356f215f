#pragma once

#include <breakwater/time.hpp>

#include <cstdint>

namespace breakwater::detail {

/// What became of some calls that began one after another.
struct cohort_summary {
    std::int64_t samples() const noexcept { return served + lost; }
    double lost_share() const noexcept
    {
        return lost == 0 ? 0 : static_cast<double>(lost) / static_cast<double>(samples());
    }

    /// False for bursts, whose queue drains before the next one.
    bool is_standing() const noexcept { return concurrency >= 0.6 * static_cast<double>(peak); }

    std::int64_t size = 0;
    std::int64_t served = 0;
    std::int64_t lost = 0; ///< Cut off after they had run for a usual time.
    double throttled_share = 0;
    double delay = 0; ///< The mean of the logarithms of their latencies.
    double delay_variance = 0;
    double served_delay = 0;       ///< The same for those that were served.
    double concurrency = 0;        ///< How many calls ran at once, on average over time,
    double served_concurrency = 0; ///< how many of those were served,
    std::int64_t peak = 0;         ///< and the most.
    std::int64_t met = 0;          ///< The most that were running when one of them began.
    duration length{};
};

/// Samples calls in the order in which they begin, and waits for them to end. The first calls to end would be
/// the fast ones.
class cohort {
public:
    enum class fate { served, lost, throttled, unknown };

    /// It stays open until it has `wanted` calls, or if they are slow to come, `enough`.
    cohort(time_point now, std::int64_t wanted, std::int64_t enough) noexcept
        : began_(now), last_news_(now), wanted_(wanted), enough_(enough)
    {
    }

    time_point began() const noexcept { return began_; }
    time_point last_news() const noexcept { return last_news_; }
    bool is_open() const noexcept { return closed_ == never; }
    bool has_running_calls() const noexcept { return ended_ != size_; }

    /// Whether a call that begins now is one of the cohort's. Ask only while it is open.
    bool join(time_point now, std::int64_t running) noexcept;
    void record(fate outcome, duration took, time_point now) noexcept;

    /// When it can be judged, or `never` if that is not known yet.
    time_point complete_at() const noexcept;

    /// `admitted` and `peak` are of all calls since the cohort began, in it or not.
    cohort_summary summarise(time_point now, std::int64_t admitted, std::int64_t peak) const noexcept;

private:
    double add_latency(duration took, double penalty, std::int64_t times) noexcept;

    time_point began_;
    time_point closed_ = never;
    time_point last_news_;
    std::int64_t wanted_;
    std::int64_t enough_;
    std::int64_t met_ = 0;
    std::int64_t size_ = 0;
    std::int64_t ended_ = 0;
    std::int64_t served_ = 0;
    std::int64_t lost_ = 0;
    std::int64_t throttled_ = 0;
    double log_sum_ = 0;
    double log_square_sum_ = 0;
    double served_log_sum_ = 0;
    double seconds_ = 0;
    double served_seconds_ = 0;
};

} // namespace breakwater::detail
