#pragma once

#include <utility>

namespace breakwater::detail {

/// The one friend of the public handles, through which the rest of the library reaches what they hold.
struct access {
    template <class Handle>
    static const auto& state_of(const Handle& handle) noexcept
    {
        return handle.state_;
    }

    template <class Handle, class... Args>
    static Handle make(Args&&... args)
    {
        return Handle(std::forward<Args>(args)...);
    }
};

} // namespace breakwater::detail
