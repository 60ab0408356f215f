#pragma once

#include "support/spin_lock.hpp"
#include "support/thread_shard.hpp"

#include <breakwater/detail/plan.hpp>

#include <array>
#include <memory>
#include <mutex>
#include <string>

namespace breakwater::detail {

class plan_source {
public:
    explicit plan_source(plan first);

    const std::string& name() const noexcept { return name_; }

    shared_plan current() noexcept
    {
        shard& own = shards_[this_thread_shard()];
        const std::lock_guard lock(own.lock);
        return own.stages;
    }

    void replace(plan next);
    void observe(const std::shared_ptr<observer>& by);

private:
    // Each has a reference count of its own, which calls on other threads do not touch.
    struct alignas(cache_line) shard {
        spin_lock lock;
        shared_plan stages;
    };

    void publish(plan next);

    std::array<shard, shard_count> shards_;
    std::string name_;
    std::recursive_mutex changing_; // recursive, because ending a plan runs users' destructors
};

} // namespace breakwater::detail
