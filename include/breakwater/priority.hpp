#pragma once

#include <cstddef>
#include <string_view>

namespace breakwater {

/// Which calls go first when not all can be served.
enum class priority : unsigned char { low, normal, high, critical };

inline constexpr std::size_t priority_count = static_cast<std::size_t>(priority::critical) + 1;

/// The enumerator's name.
std::string_view to_string(priority rank) noexcept;

} // namespace breakwater
