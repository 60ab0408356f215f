#pragma once

#include <breakwater/detail/thread_cache.hpp>

#include <array>
#include <cstddef>
#include <new>

namespace breakwater::detail {

/// Memory for drivers' frames. Asio recycles only two frames, and those are left to the user's own.
class frame_memory {
public:
    // Each frame's size is a constant, so the choice of block is made when compiling.
    template <std::size_t Size = 192>
    [[gnu::always_inline]] static void* allocate(std::size_t size)
    {
        if constexpr (Size > largest)
            return ::operator new(size);
        else
            return size <= Size ? thread_cache<block<Size>>::take() : allocate<next(Size)>(size);
    }

    template <std::size_t Size = 192>
    [[gnu::always_inline]] static void deallocate(void* frame, std::size_t size) noexcept
    {
        if constexpr (Size > largest)
            ::operator delete(frame);
        else if (size <= Size)
            thread_cache<block<Size>>::give_back(::new (frame) block<Size>);
        else
            deallocate<next(Size)>(frame, size);
    }

private:
#ifdef BOOST_ASIO_DISABLE_AWAITABLE_FRAME_RECYCLING
    static constexpr std::size_t largest = 0;
#else
    static constexpr std::size_t largest = 4096;
#endif

    static constexpr std::size_t next(std::size_t size) noexcept { return size < 384 ? size + 96 : size * 3; }

    template <std::size_t Size>
    union block {
        block* next_spare;
        std::array<std::byte, Size> frame;
    };
};

} // namespace breakwater::detail
