#pragma once

#include <atomic>
#include <cstddef>

namespace breakwater::detail {

/// What every call writes is kept this many times over, so that threads do not fight for a cache line.
inline constexpr std::size_t shard_count = 8;
inline constexpr std::size_t cache_line = 64;

inline std::size_t this_thread_shard() noexcept
{
    static constinit std::atomic<std::size_t> threads_seen = 0;
    static constinit thread_local std::size_t own = shard_count;
    if (own == shard_count) [[unlikely]]
        own = threads_seen.fetch_add(1, std::memory_order_relaxed) % shard_count;
    return own;
}

} // namespace breakwater::detail
