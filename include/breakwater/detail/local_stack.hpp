#pragma once

#include <cassert>
#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

namespace breakwater::detail {

/// The per-call data of the stages that a call is inside, innermost on top.
class local_stack {
    struct header {
        header* below;
        void (*destroy)(header*) noexcept;
        std::size_t depth;
    };

    template <class T>
    static T* value_of(header* entry) noexcept
    {
        return std::launder(reinterpret_cast<T*>(entry + 1));
    }

public:
    static constexpr std::size_t alignment = alignof(header);

    template <class T>
    static constexpr std::size_t room_for =
        sizeof(header) + ((sizeof(T) + alignment - 1) / alignment * alignment);

    /// Call only while empty: the values never move.
    void reserve(std::size_t room)
    {
        if (memory_.size() < room) [[unlikely]]
            grow(room);
        free_ = memory_.data();
    }

    /// Replaces the value at `depth`, if there is one.
    template <class T, class... Args>
    [[gnu::always_inline]] T& push(std::size_t depth, Args&&... args)
    {
        pop(depth);
        assert(free_ + room_for<T> <= memory_.data() + memory_.size());
        T* value = ::new (free_ + sizeof(header)) T(std::forward<Args>(args)...);
        top_ = ::new (free_) header{top_, nullptr, depth};
        if constexpr (!std::is_trivially_destructible_v<T>)
            top_->destroy = [](header* entry) noexcept { std::destroy_at(value_of<T>(entry)); };
        free_ += room_for<T>;
        return *value;
    }

    bool has(std::size_t depth) const noexcept { return top_ && top_->depth == depth; }

    template <class T>
    T& top() noexcept
    {
        return *value_of<T>(top_);
    }

    template <class T>
    T& at(std::size_t depth) noexcept
    {
        return *value_of<T>(has(depth) ? top_ : top_->below);
    }

    void pop(std::size_t depth) noexcept
    {
        if (!has(depth))
            return;
        header* entry = std::exchange(top_, top_->below);
        if (entry->destroy)
            entry->destroy(entry);
        free_ = reinterpret_cast<std::byte*>(entry);
    }

    void clear() noexcept
    {
        while (top_)
            pop(top_->depth);
    }

private:
    [[gnu::noinline]] void grow(std::size_t room) { memory_.resize(room); }

    std::vector<std::byte> memory_;
    std::byte* free_ = nullptr;
    header* top_ = nullptr;
};

} // namespace breakwater::detail
