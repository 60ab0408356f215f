#pragma once

#include "support/thread_shard.hpp"

#include <breakwater/detail/stage_list.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace breakwater::detail {

class pipeline_state {
public:
    pipeline_state(stage_list first, result_types accepted);
    pipeline_state(const pipeline_state&) = delete;
    pipeline_state& operator=(const pipeline_state&) = delete;
    ~pipeline_state() { publish(nullptr); }

    const std::string& name() const noexcept { return name_; }
    stage& first_stage() const noexcept { return *first_stage_; }

    shared_stages current()
    {
        const std::lock_guard lock(sharing_);
        return current_;
    }

    pinned_stages hold()
    {
        // A share that is retired meanwhile is still there, and if it serves again, it is for a newer stage
        // list.
        if (stage_list_pin* const share = shards_[this_thread_shard().index].load(std::memory_order_acquire))
            [[likely]]
            for (std::int64_t holders = share->holders.load(std::memory_order_relaxed); holders > 0;)
                if (share->holders.compare_exchange_weak(holders, holders + 1, std::memory_order_acquire,
                                                         std::memory_order_relaxed))
                    return pinned_stages(share);
        return hold_anew();
    }

    void replace(stage_list next);
    void observe(const std::shared_ptr<observer>& by);

    void surround(std::shared_ptr<stage> outermost, std::shared_ptr<stage> innermost);

    // Draining; not for a lone policy.
    drain_state& drain() const noexcept { return *drain_; }
    void close(std::uint32_t drain_number);
    std::int64_t running_since_closed();

private:
    pinned_stages hold_anew();
    void change_to(stage_list next, const shared_stages& replaced = nullptr);
    stage_list surrounded(stage_list inner) const;
    void publish(shared_stages next) noexcept;

    std::array<std::atomic<stage_list_pin*>, shard_count> shards_{}; // each is one of its share's holders
    std::mutex sharing_;
    shared_stages current_;
    std::vector<std::shared_ptr<stage_list_pin>> shares_; // all that there have been
    std::string name_;
    stage* first_stage_;
    std::shared_ptr<drain_state> drain_;
    std::shared_ptr<stage> outermost_; // these two stay through every replacement
    std::shared_ptr<stage> innermost_;
    result_types accepted_;
    std::recursive_mutex changing_; // recursive, because ending a stage_list runs users' destructors
};

} // namespace breakwater::detail
