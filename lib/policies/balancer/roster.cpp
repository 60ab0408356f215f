#include "roster.hpp"

#include "options.hpp"
#include "summary.hpp"

#include <algorithm>
#include <unordered_map>

namespace breakwater::detail {
namespace {

// While every endpoint is ejected, one of them is tried at least so often.
constexpr duration longest_blackout = std::chrono::seconds(10);

circuit& circuit_of(const member& one) noexcept
{
    return one.held->gate().machine();
}

bool any_in(const std::vector<member>& members, circuit_state state) noexcept
{
    return std::ranges::find(members, state, &member::state) != members.end();
}

bool any_primary_serves(const std::vector<member>& members) noexcept
{
    return std::ranges::any_of(members, [](const member& each) {
        return each.state == circuit_state::closed && each.group == endpoint_group::primary;
    });
}

} // namespace

roster::roster(const executor_arg& executor, const balancer_options& options)
    : home_(executor),
      breakers_(breaker_settings_of(options)),
      slow_start_(options.slow_start.get()),
      has_affinity_(options.affinity)
{
    // From this thread's shard on, so that a seeded test gives the same result on any thread.
    for (std::size_t i = 0; i < shard_count; ++i)
        shards_[(this_thread_shard().index + i) % shard_count].random =
            random_bits(static_cast<std::uint64_t>(home_.random() * 0x1p53));
    cause_.set({});
    publish({});
}

replica_pin roster::make_replica(const std::string& name)
{
    replica_pin made = replica::make(name, home_.strand(), breakers_);
    made->gate().core().listeners().add([listeners = listeners_, name](const state_change& change) {
        listeners.notify({.kind = event_kind::state_change, .at = change.at, .key = name, .change = change});
    });
    if (!replicas_.empty())
        made->start_slowly(coarse_now());
    return made;
}

void roster::set_endpoints(const endpoint_list& endpoints)
{
    std::vector<replica_pin> next(endpoints.size());
    const std::lock_guard lock(changing_);
    std::unordered_map<std::string_view, std::size_t> places;
    for (std::size_t i = 0; i < replicas_.size(); ++i)
        places.emplace(replicas_[i]->name(), i);

    std::vector<member> members;
    members.reserve(endpoints.size());
    for (std::size_t i = 0; i < endpoints.size(); ++i) {
        const endpoint& each = endpoints[i];
        const auto known = places.find(each.name);
        if (known == places.end())
            next[i] = make_replica(each.name);
        members.push_back(next[i] ? member{next[i].get(), 0, {}, circuit_state::closed}
                                  : lineup_->members()[known->second]);
        members.back().weight = static_cast<float>(each.weight.get());
        members.back().group = each.group;
    }
    endpoints_ = endpoints;
    ring_ = nullptr;
    publish(std::move(members));

    // No thread can pick a replica that is left out now, so the list may let go of those.
    for (std::size_t i = 0; i < endpoints.size(); ++i)
        if (!next[i])
            next[i] = std::move(replicas_[places.at(endpoints[i].name)]);
    replicas_.swap(next);
}

void roster::update(const balancer_options& options)
{
    const std::lock_guard lock(changing_);
    breakers_ = breaker_settings_of(options);
    slow_start_ = options.slow_start.get();
    has_affinity_ = options.affinity;
    for (const replica_pin& each : replicas_)
        each->gate().update(breakers_);
    publish(lineup_->members());
}

void roster::review()
{
    const std::lock_guard lock(changing_);
    publish(lineup_->members());
}

// `members` have the states that were last published.
void roster::publish(std::vector<member> members)
{
    const auto refresh = [this, &members] {
        for (member& each : members) {
            const circuit_state before = std::exchange(each.state, circuit_of(each).look().state());
            if (each.state != before && each.state == circuit_state::closed)
                each.held->start_slowly(coarse_now());
            if (each.state != before && each.state == circuit_state::open)
                cause_.set(circuit_of(each).cause());
        }
    };
    const bool served_before = any_primary_serves(members);
    refresh();
    hasten_trials(members, served_before);
    refresh();

    time_point next_trial = never;
    for (const member& each : members)
        if (each.state == circuit_state::open)
            next_trial = std::min(next_trial, circuit_of(each).open_until());
    if (has_affinity_ && !ring_)
        ring_ = std::make_shared<const hash_ring>(endpoints_);
    auto made = std::make_unique<const lineup>(
        std::move(members), has_affinity_ && !ring_->empty() ? ring_ : nullptr, slow_start_);
    for (shard& each : shards_) {
        const std::lock_guard lock(each.lock);
        each.current = made.get();
    }
    next_trial_ = next_trial;
    lineup_ = std::move(made);
}

void roster::hasten_trials(const std::vector<member>& members, bool served_before)
{
    // When the last one goes, the others may have healed since their last trials. When the first comes back,
    // they may be back too, and it must not bear all the load alone.
    if (any_primary_serves(members) != served_before)
        for (const member& each : members)
            if (each.group == endpoint_group::primary)
                circuit_of(each).try_again_by(
                    later(home_.now(), served_before ? breakers_.open_periods.initial.get() : duration()));
    if (members.empty() || any_in(members, circuit_state::closed) ||
        any_in(members, circuit_state::half_open))
        return;
    const auto soonest = std::ranges::min_element(
        members, {}, [](const member& each) { return circuit_of(each).open_until(); });
    circuit_of(*soonest).try_again_by(
        later(home_.now(), std::max(longest_blackout, breakers_.open_periods.initial.get())));
}

call_error roster::cause() const
{
    return *cause_.get();
}

void roster::describe(stage_info& info) const
{
    const std::lock_guard lock(changing_);
    info.endpoints = summarise(lineup_->members(), home_.now());
    const auto backups = std::ranges::count(endpoints_, endpoint_group::backup, &endpoint::group);
    info.settings = std::to_string(endpoints_.size()) +
                    (endpoints_.size() == 1 ? " endpoint" : " endpoints") +
                    (backups != 0 ? ", " + std::to_string(backups) + " as backup" : "") +
                    (has_affinity_ ? ", by key" : "");
}

} // namespace breakwater::detail
