#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace breakwater::detail {

/// The per-call data of the stages that a call is inside, innermost on top.
class local_stack {
    struct place {
        std::uint32_t depth = std::numeric_limits<std::uint32_t>::max();
        std::uint32_t offset = 0;
    };

    struct header {
        void (*destroy)(header*) noexcept;
        place below;
    };

public:
    static constexpr std::size_t alignment = alignof(header);

    template <class T>
    static constexpr std::size_t room_for =
        sizeof(header) + ((sizeof(T) + alignment - 1) / alignment * alignment);

    /// Call only while empty: the values never move.
    void reserve(std::size_t room)
    {
        if (room_ < room) [[unlikely]]
            grow(room);
    }

    /// Replaces the value at `depth`, if there is one.
    template <class T, class... Args>
    [[gnu::always_inline]] T& push(std::uint32_t depth, Args&&... args)
    {
        if (has(depth)) [[unlikely]]
            pop_elsewhere();
        assert(used_ + room_for<T> <= room_);
        const std::uint32_t offset = used_;
        header* const entry = ::new (memory_.get() + offset) header{nullptr, top_};
        if constexpr (!std::is_trivially_destructible_v<T>)
            entry->destroy = [](header* own) noexcept { std::destroy_at(value_of<T>(own)); };
        T* const value = ::new (static_cast<void*>(entry + 1)) T(std::forward<Args>(args)...);
        top_ = {depth, offset};
        used_ = offset + static_cast<std::uint32_t>(room_for<T>);
        return *value;
    }

    bool has(std::uint32_t depth) const noexcept { return top_.depth == depth; }
    bool empty() const noexcept { return used_ == 0; }

    template <class T>
    T& top() noexcept
    {
        return *value_of<T>(header_at(top_));
    }

    /// `depth` is that of the top value or of the one below it.
    template <class T>
    T& at(std::uint32_t depth) noexcept
    {
        return *value_of<T>(header_at(has(depth) ? top_ : header_at(top_)->below));
    }

    void pop(std::uint32_t depth) noexcept
    {
        if (has(depth))
            pop();
    }

    void clear() noexcept
    {
        while (!empty())
            pop_elsewhere();
    }

private:
    template <class T>
    static T* value_of(header* entry) noexcept
    {
        return std::launder(reinterpret_cast<T*>(entry + 1));
    }

    header* header_at(place where) const noexcept
    {
        return std::launder(reinterpret_cast<header*>(memory_.get() + where.offset));
    }

    void pop() noexcept
    {
        header* const entry = header_at(top_);
        used_ = top_.offset;
        top_ = entry->below;
        if (entry->destroy)
            entry->destroy(entry);
    }

    [[gnu::noinline]] void pop_elsewhere() noexcept { pop(); }

    [[gnu::noinline]] void grow(std::size_t room)
    {
        memory_ = std::make_unique_for_overwrite<std::byte[]>(room);
        room_ = static_cast<std::uint32_t>(room);
    }

    std::unique_ptr<std::byte[]> memory_;
    place top_;
    std::uint32_t used_ = 0;
    std::uint32_t room_ = 0;
};

} // namespace breakwater::detail
