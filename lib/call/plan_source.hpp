#pragma once

#include "support/spin_lock.hpp"
#include "support/thread_shard.hpp"

#include <breakwater/detail/plan.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace breakwater::detail {

class plan_source {
public:
    explicit plan_source(plan first);
    plan_source(const plan_source&) = delete;
    plan_source& operator=(const plan_source&) = delete;
    ~plan_source() { publish(nullptr); }

    const std::string& name() const noexcept { return name_; }
    stage& first_stage() const noexcept { return *first_stage_; }

    shared_plan current() noexcept
    {
        const std::lock_guard lock(sharing_);
        return current_;
    }

    held_plan hold()
    {
        // A share that is retired meanwhile is still there, and if it serves again, it is for a newer plan.
        if (plan_share* const share = shards_[this_thread_shard()].load(std::memory_order_acquire)) [[likely]]
            for (std::int64_t holders = share->holders.load(std::memory_order_relaxed); holders > 0;)
                if (share->holders.compare_exchange_weak(holders, holders + 1, std::memory_order_acquire,
                                                         std::memory_order_relaxed))
                    return held_plan(share);
        return hold_anew();
    }

    void replace(plan next);
    void observe(const std::shared_ptr<observer>& by);

private:
    held_plan hold_anew();
    void change_to(plan next, const shared_plan& replaced = nullptr);
    void publish(shared_plan next) noexcept;

    std::array<std::atomic<plan_share*>, shard_count> shards_{}; // each is one of its share's holders
    spin_lock sharing_;
    shared_plan current_;
    std::vector<std::shared_ptr<plan_share>> shares_; // all that there have been
    std::string name_;
    stage* first_stage_;
    std::recursive_mutex changing_; // recursive, because ending a plan runs users' destructors
};

} // namespace breakwater::detail
