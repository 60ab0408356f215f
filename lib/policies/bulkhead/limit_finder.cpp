#include "limit_finder.hpp"

#include <algorithm>
#include <cmath>

namespace breakwater::detail {
namespace {

constexpr std::int64_t fewest_samples = 32;
constexpr std::int64_t most_samples = 256;
constexpr double noise = 1.2; // a ratio of latencies below this says nothing
constexpr int rounds_between_probes = 30;
constexpr int cuts_before_probe = 3;

// Below this, latency is the scheduler's doing and not the service's.
constexpr duration least_latency = std::chrono::microseconds(50);

double ratio(duration left, duration right)
{
    return std::chrono::duration<double>(left) / right;
}

} // namespace

std::int64_t limit_finder::limit() const noexcept
{
    return std::max<std::int64_t>(rules_.min, std::llround(is_probing_ ? limit_ / 2 : limit_));
}

void limit_finder::update(rules chosen) noexcept
{
    rules_ = chosen;
    limit_ = std::clamp(limit_, static_cast<double>(rules_.min), static_cast<double>(rules_.max));
}

bool limit_finder::record(time_point began, time_point ended, std::int64_t running)
{
    // Only calls admitted under this round's limit say anything about it.
    if (began < round_began_ || (is_probing_ && running > limit()))
        return false;
    samples_.push_back(std::max(ended - began, least_latency));
    most_running_ = std::max(most_running_, running);
    if (std::ssize(samples_) < std::clamp(limit(), fewest_samples, most_samples))
        return false;

    const auto middle = samples_.begin() + (std::ssize(samples_) / 2);
    std::ranges::nth_element(samples_, middle);
    if (is_probing_)
        end_probe(*middle);
    else
        end_round(*middle);
    update(rules_);
    samples_.clear();
    most_running_ = 0;
    round_began_ = ended;
    return true;
}

void limit_finder::end_round(duration median)
{
    unloaded_ = std::min(unloaded_, median);
    const double load = ratio(median, unloaded_);
    const bool is_too_slow = load > rules_.tolerance;
    if (is_too_slow)
        limit_ *= std::max(0.5, rules_.tolerance / load);
    else if (static_cast<double>(most_running_) * 2 >= limit_)
        limit_ += load < noise ? std::sqrt(limit_) : 1;

    cuts_in_a_row_ = is_too_slow ? cuts_in_a_row_ + 1 : 0;
    loaded_rounds_ += load < noise ? 0 : 1;
    is_probing_ = cuts_in_a_row_ >= cuts_before_probe || loaded_rounds_ >= rounds_between_probes;
}

void limit_finder::end_probe(duration median)
{
    // Faster than ever at half the limit: what was taken for unloaded was not, so it goes on down.
    is_probing_ = ratio(unloaded_, median) > noise;
    if (is_probing_)
        limit_ /= 2;
    unloaded_ = median;
    loaded_rounds_ = cuts_in_a_row_ = 0;
}

} // namespace breakwater::detail
