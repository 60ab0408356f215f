#include "lineup.hpp"

#include <algorithm>

namespace breakwater::detail {
namespace {

/// What it costs to add a call to `own`, which is `behind` `other`. An endpoint that fails fast is idle for a
/// bad reason, so its errors make it bear the other's load as well.
float cost_of(float own_load, handicap behind, float other_load) noexcept
{
    return (own_load + (5 * behind.errors * other_load)) * behind.slowness;
}

float load_with(const member& one, std::int64_t more_calls) noexcept
{
    return static_cast<float>(one.held->in_flight() + more_calls) / one.weight;
}

} // namespace

lineup::lineup(std::vector<member> members, std::shared_ptr<const hash_ring> ring, duration slow_start)
    : members_(std::move(members)), ring_(std::move(ring)), slow_start_(slow_start)
{
    for (const member& each : members_) {
        group& own = groups_[static_cast<std::size_t>(each.group)];
        own.all.push_back(&each);
        if (each.state == circuit_state::closed)
            own.serving.push_back(&each);
    }
    for (const member& each : members_)
        if (each.state == circuit_state::half_open &&
            (each.group == endpoint_group::primary || groups_[0].serving.empty()))
            on_trial_.push_back(&each);
    for (group& each : groups_) {
        std::vector<double> weights(each.serving.size());
        std::ranges::transform(each.serving, weights.begin(), &member::weight);
        if (std::ranges::adjacent_find(weights, std::not_equal_to()) != weights.end())
            each.by_weight.emplace(weights.begin(), weights.end());
    }
}

pick lineup::choose(const pick_request& request, random_bits& random) const
{
    const member* const trial =
        on_trial_.empty() || !request.may_take_trial ? nullptr : on_trial_[random.below(on_trial_.size())];
    if (trial && request.may_probe && trial->held->is_due_for_trial(request.now) &&
        !request.call.has_seen(trial->held)) [[unlikely]]
        return {trial, true};
    if (ring_ && !request.call.key().empty())
        if (const pick found = choose_by_key(request, random); found.chosen)
            return found;
    const auto among_all = [&](tried_endpoints tried) {
        const pick primary = choose_among(groups_[0], tried, request, random);
        return primary.chosen ? primary : choose_among(groups_[1], tried, request, random);
    };
    if (const pick untried = among_all(tried_endpoints::skip); untried.chosen || !request.may_return)
        return untried;
    if (const pick tried = among_all(tried_endpoints::allow); tried.chosen)
        return tried;
    return {trial, true};
}

pick lineup::choose_among(const group& from, tried_endpoints tried, const pick_request& request,
                          random_bits& random) const
{
    const std::size_t size = from.serving.size();
    // A call remembers only a few endpoints, so this takes a few steps at most.
    const auto draw_other_than = [&](const member* taken) -> const member* {
        std::size_t index = from.by_weight ? (*from.by_weight)(random) : random.below(size);
        for (std::size_t left = size; left > 0; --left, index = index + 1 == size ? 0 : index + 1)
            if (const member* const each = from.serving[index];
                each != taken && (tried == tried_endpoints::allow || !request.call.has_seen(each->held)))
                return each;
        return nullptr;
    };
    const member* const first = draw_other_than(nullptr);
    const member* const second = first ? draw_other_than(first) : nullptr;
    return second ? better_of(*first, *second, request, random) : pick{first};
}

pick lineup::better_of(const member& first, const member& second, const pick_request& request,
                       random_bits& random) const
{
    const handicap first_behind = first.held->handicap_beside(*second.held, request.now);
    const handicap second_behind = second.held->handicap_beside(*first.held, request.now);
    if (first_behind || second_behind) [[unlikely]] {
        const float first_load = load_with(first, 1);
        const float second_load = load_with(second, 1);
        const bool first_wins =
            cost_of(first_load, first_behind, second_load) <= cost_of(second_load, second_behind, first_load);
        const member& loser = first_wins ? second : first;
        const handicap behind = first_wins ? second_behind : first_behind;
        if (behind && request.may_probe && loser.held->is_due_for_probe(behind, request.now))
            return {&loser, true};
        if (behind)
            return {first_wins ? &first : &second};
    }
    // A tie goes to the first, so that idle endpoints get calls in proportion to their weights.
    const bool second_wins = load_with(second, 1) <= load_with(first, 0);
    const member& winner = second_wins ? second : first;
    const member& loser = second_wins ? first : second;
    const float warmth = winner.held->warmth(request.now, slow_start_);
    const bool is_spared =
        warmth < 1 && random.unit() * loser.held->warmth(request.now, slow_start_) > warmth;
    return {is_spared ? &loser : &winner};
}

// The key's endpoint, or if that cannot take the attempt, one of the next few on the ring.
pick lineup::choose_by_key(const pick_request& request, random_bits& random) const
{
    constexpr std::size_t most_steps = 16;
    random_bits of_key = hash_ring::numbers_for(request.call.key());
    const std::size_t start = ring_->find(of_key());
    const float warmth_needed = of_key.unit(); // so that keys come back one by one, and then stay
    for (std::size_t point = start; point < start + most_steps; ++point) {
        const member& each = members_[ring_->owner_of(point)];
        if (each.state != circuit_state::closed || request.call.has_seen(each.held))
            continue;
        const replica* const peer = peer_of(*each.held, each.group, random);
        if (!peer)
            return {&each};
        if (each.held->warmth(request.now, slow_start_) <
            warmth_needed * peer->warmth(request.now, slow_start_))
            continue;
        const handicap behind = each.held->handicap_beside(*peer, request.now);
        if (!behind.is_severe() || (request.may_probe && each.held->is_due_for_probe(behind, request.now)))
            return {&each, behind.is_severe()};
    }
    return {};
}

const replica* lineup::peer_of(const replica& one, endpoint_group group, random_bits& random) const noexcept
{
    const std::vector<const member*>& all = groups_[static_cast<std::size_t>(group)].all;
    if (all.size() < 2)
        return nullptr;
    const replica* const drawn = all[random.below(all.size() - 1)]->held;
    return drawn != &one ? drawn : all.back()->held;
}

} // namespace breakwater::detail
