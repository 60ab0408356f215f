#pragma once

#include <breakwater/detail/thread_cache.hpp>

#include <cstddef>
#include <new>

namespace breakwater::detail {

/// Memory for drivers' frames. Asio recycles only two frames, and those are left to the user's own.
class frame_memory {
public:
    // Each frame's size is a constant, so its list is chosen when compiling.
    [[gnu::always_inline]] static void* allocate(std::size_t size)
    {
        if (kind_for(size) >= kinds)
            return ::operator new(size);
        void* const spare = cache::take(kind_for(size));
        return spare ? spare : ::operator new((kind_for(size) + 1) * granule);
    }

    [[gnu::always_inline]] static void deallocate(void* frame, std::size_t size) noexcept
    {
        if (kind_for(size) >= kinds)
            ::operator delete(frame);
        else
            cache::give_back(::new (frame) block, kind_for(size));
    }

private:
    static constexpr std::size_t granule = 64;
#ifdef BOOST_ASIO_DISABLE_AWAITABLE_FRAME_RECYCLING
    static constexpr std::size_t kinds = 1; // no frame is that small
#else
    static constexpr std::size_t kinds = 4096 / granule;
#endif

    static constexpr std::size_t kind_for(std::size_t size) noexcept { return (size - 1) / granule; }

    struct block {
        // It is larger than its type says.
        static void operator delete(void* memory) noexcept { ::operator delete(memory); }

        block* next_spare;
    };

    using cache = thread_cache<block, kinds>;
};

} // namespace breakwater::detail
