#include "leased_tokens.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace breakwater::detail {
namespace {

using seconds = std::chrono::duration<double>;

constexpr duration usual_lease = std::chrono::milliseconds(1);
constexpr double least_share = 1e-4;

} // namespace

leased_tokens::leased_tokens(std::shared_ptr<quota_peers> peers, std::int64_t limit, duration per,
                             std::int64_t burst) noexcept
    : peers_(std::move(peers)),
      since_asked_{limit, per, burst, 0, 0, false, 0, 0, 0},
      left_in_store_(static_cast<double>(burst))
{
}

leased_tokens::~leased_tokens()
{
    peers_->hand_back(give_up_holding());
}

time_point leased_tokens::after_tokens(time_point from, double tokens, double share) const noexcept
{
    const double periods = std::max(tokens, 0.0) / (static_cast<double>(since_asked_.limit) * share);
    return later(from, time_span(seconds(since_asked_.per) * periods).get());
}

[[gnu::noinline]] time_point leased_tokens::when_lacking(std::int64_t cost, time_point now,
                                                         std::int64_t ahead)
{
    since_asked_.largest_cost = std::max(since_asked_.largest_cost, cost);
    ask_for_more();
    if (standing_ == standing::unknown_to_store)
        alone_from_ = std::min(alone_from_, later(now, peers_->longest_lease() / 3 * 2));
    accrue(now, cost);
    const double lacking = static_cast<double>(ahead + cost) - held_;
    if (lacking <= 0)
        return time_point::min();
    if (is_alone(now))
        return later(after_tokens(now, lacking, std::max(share_, least_share)), duration(1));
    return std::max(
        {after_tokens(leased_at_, lacking - left_in_store_, 1), next_lease_at_, later(now, usual_lease)});
}

bool leased_tokens::is_worth_a_lease(std::int64_t needed, time_point now) const noexcept
{
    const double lacking = static_cast<double>(needed) - held_;
    return !is_alone(now) && needed <= since_asked_.burst &&
           (lacking <= 0 ||
            (now >= next_lease_at_ && now >= after_tokens(leased_at_, lacking - left_in_store_, 1)));
}

// A cost above the allowance could otherwise never be met.
[[gnu::noinline]] void leased_tokens::accrue(time_point now, std::int64_t cost) noexcept
{
    if (!is_alone(now))
        return;
    if (standing_ == standing::unknown_to_store) {
        standing_ = standing::borrowing;
        share_ = peers_->share_without_holding();
        held_ = allowance_ = std::max(1.0, std::floor(static_cast<double>(since_asked_.burst) * share_));
        accrued_until_ = now;
    }
    const time_point from = std::max(alone_from_, accrued_until_);
    accrued_until_ = std::max(from, now);
    const double earned = seconds(accrued_until_ - from) / since_asked_.per *
                          static_cast<double>(since_asked_.limit) * std::max(share_, least_share);
    held_ = std::max(held_, std::min(held_ + earned, std::max(allowance_, static_cast<double>(cost))));
}

[[gnu::noinline]] void leased_tokens::ask_for_more()
{
    low_water_ = 0;
    peers_->want_tokens();
}

bool leased_tokens::is_at_rest(time_point now) noexcept
{
    accrue(now, 0);
    return !is_alone(now) || held_ >= allowance_;
}

void leased_tokens::update(std::int64_t limit, duration per, std::int64_t burst, time_point now) noexcept
{
    accrue(now, 0);
    since_asked_.limit = limit;
    since_asked_.per = per;
    since_asked_.burst = burst;
    held_ = std::min(held_, static_cast<double>(burst));
    allowance_ = std::min(allowance_, static_cast<double>(burst));
}

quota_holder::account leased_tokens::begin_lease(time_point now, duration speaks_within,
                                                 std::int64_t wanted) noexcept
{
    accrue(now, 0);
    quota_holder::account told = since_asked_;
    since_asked_.largest_cost = since_asked_.taken = since_asked_.returned = 0;
    told.is_alone = is_alone(now);
    told.wanted = std::min(wanted, told.burst);
    told.held = standing_ == standing::has_holding ? static_cast<std::int64_t>(held_) : 0;
    if (standing_ == standing::borrowing)
        told.returned -= std::min(told.taken, static_cast<std::int64_t>(allowance_));
    // The store may get this request and we no reply, so the promise holds from now.
    promised_until_ = later(now, speaks_within);
    if (standing_ == standing::has_holding && !told.is_alone)
        alone_from_ = std::max(alone_from_, promised_until_);
    return told;
}

void leased_tokens::end_lease(const quota_holder::lease& given, time_point now, std::int64_t wanted)
{
    accrue(now, 0);
    if (std::exchange(standing_, standing::has_holding) != standing::has_holding)
        held_ = 0;
    alone_from_ = std::max(promised_until_, later(now, usual_lease));
    allowance_ = static_cast<double>(given.allowance);
    share_ = given.share;
    held_ += static_cast<double>(given.tokens);
    const double excess = std::max(0.0, std::floor(held_ - allowance_ - static_cast<double>(wanted)));
    held_ -= excess;
    since_asked_.returned += static_cast<std::int64_t>(excess);
    left_in_store_ = given.left_in_store;
    leased_at_ = now;
    next_lease_at_ = later(now, given.pause);
    low_water_ = allowance_ / 2;
    if (held_ < static_cast<double>(wanted))
        ask_for_more();
}

// With a holding, it must wait for as long as it has promised, since the store may be serving the others.
void leased_tokens::carry_on_alone(time_point now) noexcept
{
    if (standing_ == standing::unknown_to_store)
        alone_from_ = std::min(alone_from_, now);
}

std::int64_t leased_tokens::give_up_holding() noexcept
{
    const bool had_holding = std::exchange(standing_, standing::unknown_to_store) == standing::has_holding;
    alone_from_ = never;
    const auto had =
        static_cast<std::int64_t>(std::exchange(held_, 0)) + std::exchange(since_asked_.returned, 0);
    return had_holding ? had : 0;
}

} // namespace breakwater::detail
