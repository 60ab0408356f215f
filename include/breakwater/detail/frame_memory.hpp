#pragma once

#include <breakwater/detail/thread_cache.hpp>

#include <cstddef>
#include <new>

namespace breakwater::detail {

/// Memory for drivers' frames and the rest of a call's state. Asio recycles only two frames, and those are
/// left to the user's own.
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
    static constexpr std::size_t granule = 32;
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

/// A class that derives from this is allocated from `frame_memory`.
struct recycled {
    static void* operator new(std::size_t size) { return frame_memory::allocate(size); }
    static void operator delete(void* memory, std::size_t size) noexcept
    {
        frame_memory::deallocate(memory, size);
    }
};

/// The same for `std::allocate_shared`.
template <class T>
struct recycling_allocator {
    using value_type = T;

    recycling_allocator() = default;
    template <class Other>
    recycling_allocator(const recycling_allocator<Other>& /*other*/) noexcept
    {
    }

    static T* allocate(std::size_t count)
    {
        if constexpr (alignof(T) > __STDCPP_DEFAULT_NEW_ALIGNMENT__)
            return std::allocator<T>().allocate(count);
        else
            return static_cast<T*>(frame_memory::allocate(count * sizeof(T)));
    }

    static void deallocate(T* memory, std::size_t count) noexcept
    {
        if constexpr (alignof(T) > __STDCPP_DEFAULT_NEW_ALIGNMENT__)
            std::allocator<T>().deallocate(memory, count);
        else
            frame_memory::deallocate(memory, count * sizeof(T));
    }

    bool operator==(const recycling_allocator&) const = default;
};

} // namespace breakwater::detail
