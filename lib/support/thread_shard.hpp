#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace breakwater::detail {

/// What every call writes is kept this many times over, so that threads do not fight for a cache line.
inline constexpr std::size_t shard_count = 8;
inline constexpr std::size_t cache_line = 64;

struct thread_shard {
    std::uint16_t index;
    bool is_exclusive; ///< It is the first thread to have that index.
};

inline thread_shard this_thread_shard() noexcept
{
    static constinit std::atomic<std::size_t> threads_seen = 0;
    static constinit thread_local thread_shard own{shard_count, false};
    if (own.index == shard_count) [[unlikely]] {
        const std::size_t number = threads_seen.fetch_add(1, std::memory_order_relaxed);
        own = {static_cast<std::uint16_t>(number % shard_count), number < shard_count};
    }
    return own;
}

} // namespace breakwater::detail
