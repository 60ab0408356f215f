#pragma once

#include "thread_shard.hpp"

#include <array>
#include <atomic>
#include <cstdint>

namespace breakwater::detail {

/// A count that many threads change often and read seldom. A thread that has a shard to itself needs no
/// atomic addition.
class sharded_counter {
public:
    void add(std::int64_t change) noexcept
    {
        const thread_shard own = this_thread_shard();
        shard& counts = shards_[own.index];
        if (own.is_exclusive) [[likely]]
            counts.owners.store(counts.owners.load(std::memory_order_relaxed) + change,
                                std::memory_order_relaxed);
        else
            counts.others.fetch_add(change, std::memory_order_relaxed);
    }

    std::int64_t total() const noexcept
    {
        std::int64_t sum = 0;
        for (const shard& each : shards_)
            sum += each.owners.load(std::memory_order_relaxed) + each.others.load(std::memory_order_relaxed);
        return sum;
    }

private:
    struct alignas(cache_line) shard {
        std::atomic<std::int64_t> owners = 0;
        std::atomic<std::int64_t> others = 0;
    };

    std::array<shard, shard_count> shards_;
};

} // namespace breakwater::detail
