#pragma once

#include <breakwater/detail/frame_memory.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace breakwater::detail {

/// Whether a stage's local is kept until abandoned work inside the stage has ended.
template <class T>
concept outlives_call = !std::is_trivially_destructible_v<T> && !requires { requires T::ends_with_call; };

/// The locals of the stages that a call is inside, innermost on top. They are in the driver's frame, except
/// for those that do not fit or may outlive it.
class local_stack {
public:
    struct node;

    struct local_type {
        void (*destroy)(node* local, bool is_in_frame) noexcept;
        bool outlives_call;
    };

    struct node {
        const local_type* type;
        node* below;
        std::uint32_t depth;
        std::uint32_t abandoned_before; ///< How often the call had abandoned work when this was made.

        template <class T>
        T* get_if() noexcept
        {
            return type == &type_of<T> ? &get<T>() : nullptr;
        }

        template <class T>
        T& get() noexcept
        {
            return *std::launder(reinterpret_cast<T*>(this + 1));
        }
    };

    local_stack() noexcept {} // NOLINT(modernize-use-equals-default): `room_` needs no zeroing
    local_stack(const local_stack&) = delete;
    local_stack& operator=(const local_stack&) = delete;
    ~local_stack() = default;

    node* top() const noexcept { return top_; }
    bool has_from(std::uint32_t depth) const noexcept { return top_ && top_->depth >= depth; }

    /// Whether work was abandoned inside the top local, which must be kept until that work ends.
    bool top_outlives_call() const noexcept
    {
        return top_->abandoned_before != times_abandoned && top_->type->outlives_call;
    }

    template <class T, class... Args>
    [[gnu::always_inline]] T& push(std::uint32_t depth, Args&&... args)
    {
        static_assert(alignof(T) <= alignof(node),
                      "breakwater: a stage's local may need no stricter alignment than a pointer");
        const bool is_in_frame = !outlives_call<T> && used_ + size_of<T> <= room_.size();
        std::unique_ptr<void, deallocate<T>> owner(is_in_frame ? nullptr
                                                               : frame_memory::allocate(size_of<T>));
        void* const memory = is_in_frame ? room_.data() + used_ : owner.get();
        node* const made = ::new (memory) node{&type_of<T>, top_, depth, times_abandoned};
        T* const value = ::new (static_cast<void*>(made + 1)) T(std::forward<Args>(args)...);
        static_cast<void>(owner.release());
        used_ += is_in_frame ? size_of<T> : 0;
        top_ = made;
        return *value;
    }

    void pop() noexcept
    {
        node* const local = unlink_top();
        const auto offset =
            reinterpret_cast<std::uintptr_t>(local) - reinterpret_cast<std::uintptr_t>(&room_);
        if (offset < room_.size())
            used_ = static_cast<std::uint32_t>(offset);
        local->type->destroy(local, offset < room_.size());
    }

    /// For a local that outlives the call. Whoever takes it must destroy it.
    node* unlink_top() noexcept { return std::exchange(top_, top_->below); }

    std::uint32_t times_abandoned = 0;

private:
    template <class T>
    static constexpr std::uint32_t size_of = sizeof(node) + ((sizeof(T) + 7) / 8 * 8);

    template <class T>
    struct deallocate {
        void operator()(void* memory) const noexcept { frame_memory::deallocate(memory, size_of<T>); }
    };

    template <class T>
    static void destroy(node* local, bool is_in_frame) noexcept
    {
        std::destroy_at(&local->get<T>());
        if (!is_in_frame)
            deallocate<T>()(local);
    }

    template <class T>
    static constexpr local_type type_of{&destroy<T>, outlives_call<T>};

    std::uint32_t used_ = 0;
    node* top_ = nullptr;
    alignas(node) std::array<std::byte, 192> room_;
};

} // namespace breakwater::detail
