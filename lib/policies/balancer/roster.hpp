#pragma once

#include "lineup.hpp"
#include "support/listener_list.hpp"
#include "support/thread_shard.hpp"

#include <breakwater/context_handle.hpp>

#include <mutex>

namespace breakwater::detail {

/// A balancer's replicas, and the current lineup of them. Any thread may use it.
class roster final : public cause_source {
public:
    roster(const executor_arg& executor, const balancer_options& options);
    roster(const roster&) = delete;
    roster& operator=(const roster&) = delete;
    ~roster() = default;

    /// Both take only what has been checked.
    void set_endpoints(const endpoint_list& endpoints);
    void update(const balancer_options& options);

    /// Makes a new lineup if a breaker has changed state.
    void review();

    time_point coarse_now() const noexcept { return home_.coarse_now(); }

    /// When the first ejection ends, or `never`.
    time_point next_trial() const noexcept { return next_trial_; }

    /// Calls `function` with the lineup and a source of chance. Each thread has a lock of its own for that.
    template <std::invocable<const lineup&, random_bits&> Function>
    auto with_lineup(Function function)
    {
        shard& own = shards_[this_thread_shard().index];
        const std::lock_guard lock(own.lock);
        return function(*own.current, own.random);
    }

    /// They hear of each endpoint's changes of state.
    listener_list<event>& listeners() noexcept { return listeners_; }

    /// The error that ejected an endpoint last.
    call_error cause() const override;

    void describe(stage_info& info) const;

private:
    struct alignas(cache_line) shard {
        spin_lock lock;
        const lineup* current = nullptr;
        random_bits random;
    };

    replica_pin make_replica(const std::string& name);
    void publish(std::vector<member> members);
    void hasten_trials(const std::vector<member>& members, bool served_before);

    std::array<shard, shard_count> shards_;
    live<time_point> next_trial_ = never;
    context_handle home_;
    listener_list<event> listeners_;

    mutable std::mutex changing_;
    breaker_settings breakers_;
    duration slow_start_;
    bool has_affinity_;
    endpoint_list endpoints_;
    std::vector<replica_pin> replicas_; // in the same order
    std::shared_ptr<const hash_ring> ring_;
    std::unique_ptr<const lineup> lineup_;
    replaceable<call_error> cause_;
};

} // namespace breakwater::detail
