#include "cohort.hpp"

#include <algorithm>
#include <cmath>

namespace breakwater::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t most_calls = 256;
constexpr duration shortest_cohort = 20ms;
constexpr duration longest = 500ms; // unless it has too few calls

// Below this, latency is the scheduler's doing and not the service's.
constexpr duration least_latency = 50us;

// A call that was cut off counts as if it had taken this many times as long.
constexpr double lost_call_penalty = 3;

double in_seconds(duration length) noexcept
{
    return std::chrono::duration<double>(length).count();
}

} // namespace

bool cohort::join(time_point now, std::int64_t running) noexcept
{
    const duration age = now - began_;
    if (size_ >= most_calls || (size_ >= wanted_ && age >= shortest_cohort) ||
        (size_ >= enough_ && age >= longest)) {
        closed_ = last_news_;
        return false;
    }
    ++size_;
    met_ = std::max(met_, running);
    last_news_ = now;
    return true;
}

void cohort::record(fate outcome, duration took, time_point now) noexcept
{
    ++ended_;
    last_news_ = now;
    seconds_ += in_seconds(took);
    if (outcome == fate::served) {
        ++served_;
        served_seconds_ += in_seconds(took);
        served_log_sum_ += add_latency(took, 1, 1);
    } else if (outcome == fate::lost) {
        ++lost_;
        add_latency(took, lost_call_penalty, 1);
    } else if (outcome == fate::throttled) {
        ++throttled_;
    }
}

double cohort::add_latency(duration took, double penalty, std::int64_t times) noexcept
{
    const double logarithm = std::log(penalty * in_seconds(std::max(took, least_latency)));
    log_sum_ += static_cast<double>(times) * logarithm;
    log_square_sum_ += static_cast<double>(times) * logarithm * logarithm;
    return logarithm;
}

time_point cohort::complete_at() const noexcept
{
    if (is_open() || (size_ - ended_) * 8 > size_)
        return never;
    // A few stragglers get as long again as the rest have taken.
    return std::max(began_ + shortest_cohort,
                    has_running_calls() ? last_news_ + (last_news_ - began_) : last_news_);
}

cohort_summary cohort::summarise(time_point now, std::int64_t admitted, std::int64_t peak) const noexcept
{
    cohort whole = *this;
    const std::int64_t stragglers = size_ - ended_;
    const duration least_age = now - std::min(closed_, last_news_);
    whole.add_latency(least_age, 1, stragglers);
    const auto latencies = static_cast<double>(std::max<std::int64_t>(served_ + lost_ + stragglers, 1));
    const double delay = whole.log_sum_ / latencies;

    // By Little's law, concurrency is the rate of calls times the mean time that one takes.
    const auto size = static_cast<double>(size_);
    const double rate = static_cast<double>(admitted) / in_seconds(now - began_);
    const double seconds = seconds_ + (static_cast<double>(stragglers) * in_seconds(least_age));
    return {.size = size_,
            .served = served_,
            .lost = lost_,
            .throttled_share = static_cast<double>(throttled_) / size,
            .delay = delay,
            .delay_variance = std::max(0.0, (whole.log_square_sum_ / latencies) - (delay * delay)),
            .served_delay = served_log_sum_ / static_cast<double>(std::max<std::int64_t>(served_, 1)),
            .concurrency = rate * seconds / size,
            .served_concurrency = rate * served_seconds_ / size,
            .peak = peak,
            .met = met_,
            .length = now - began_};
}

} // namespace breakwater::detail
