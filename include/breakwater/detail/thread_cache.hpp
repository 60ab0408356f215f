#pragma once

#include <cstddef>
#include <utility>

namespace breakwater::detail {

/// Each thread's spare objects of one type, so that a call allocates nothing in the steady state.
/// `T` has a member `next_spare`.
template <class T>
class thread_cache {
public:
    /// A spare, as it was given back, or else a new one.
    static T* take()
    {
        if (!first) [[unlikely]]
            return make();
        ++room;
        return std::exchange(first, first->next_spare);
    }

    static void give_back(T* spare) noexcept
    {
        if (room == 0) [[unlikely]] {
            destroy(spare);
            return;
        }
        --room;
        spare->next_spare = std::exchange(first, spare);
    }

private:
    // The list itself has no destructor: that keeps it fast, and usable while the thread ends.
    struct owner {
        owner() noexcept { room = capacity; }
        owner(const owner&) = delete;
        owner& operator=(const owner&) = delete;

        ~owner()
        {
            room = 0;
            while (first)
                destroy(std::exchange(first, first->next_spare));
        }
    };

    [[gnu::noinline]] static T* make()
    {
        static thread_local const owner of_this_thread;
        return new T;
    }

    [[gnu::noinline]] static void destroy(T* spare) noexcept { delete spare; }

    static constexpr std::size_t capacity = 1024;
    static constinit inline thread_local T* first = nullptr;
    static constinit inline thread_local std::size_t room = 0;
};

} // namespace breakwater::detail
