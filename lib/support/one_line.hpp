#pragma once

#include <string>
#include <string_view>

namespace breakwater::detail {

/// Escapes control characters, so that a name or an error cannot forge a line of a log.
inline std::string on_one_line(std::string_view text)
{
    constexpr std::string_view digits = "0123456789abcdef";
    std::string line;
    for (const char each : text) {
        const auto byte = static_cast<unsigned char>(each);
        if (byte < 0x20 || byte == 0x7f)
            line += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
        else
            line += each;
    }
    return line;
}

} // namespace breakwater::detail
