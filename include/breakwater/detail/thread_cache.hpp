#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <utility>

namespace breakwater::detail {

/// Each thread's spare objects of one type, so that a call allocates nothing in the steady state.
/// `T` has a member `next_spare`. Objects of different kinds are not mixed.
template <class T, std::size_t Kinds = 1>
class thread_cache {
public:
    /// A spare, as it was given back, or null.
    static T* take(std::size_t kind = 0) noexcept
    {
        list& spares = lists[kind];
        if (!spares.first) [[unlikely]]
            return open();
        ++spares.room;
        return std::exchange(spares.first, spares.first->next_spare);
    }

    static void give_back(T* spare, std::size_t kind = 0) noexcept
    {
        list& spares = lists[kind];
        if (spares.room == 0) [[unlikely]] {
            destroy(spare);
            return;
        }
        --spares.room;
        spare->next_spare = std::exchange(spares.first, spare);
    }

private:
    struct list {
        T* first;
        std::size_t room;
    };

    // The lists themselves have no destructor: that keeps them fast, and usable while the thread ends.
    struct owner {
        owner() noexcept { lists.fill({nullptr, capacity}); }
        owner(const owner&) = delete;
        owner& operator=(const owner&) = delete;

        ~owner()
        {
            for (list& spares : lists)
                for (spares.room = 0; spares.first;)
                    destroy(std::exchange(spares.first, spares.first->next_spare));
        }
    };

    [[gnu::noinline]] static T* open() noexcept
    {
        static thread_local const owner of_this_thread;
        return nullptr;
    }

    [[gnu::noinline]] static void destroy(T* spare) noexcept { delete spare; }

    static constexpr std::size_t capacity = 1024;
    static constinit inline thread_local std::array<list, Kinds> lists{};
};

template <class T>
struct recycler {
    void operator()(T* used) const noexcept { used->recycle(); }
};

/// Owns a `T` that is reused. `T::recycle` lets go of what it holds, and gives it to the thread's cache.
template <class T>
using pooled = std::unique_ptr<T, recycler<T>>;

template <class T>
[[gnu::noinline]] T* make_spare()
{
    return new T;
}

template <class T>
pooled<T> make_pooled()
{
    T* const spare = thread_cache<T>::take();
    return pooled<T>(spare ? spare : make_spare<T>());
}

} // namespace breakwater::detail
