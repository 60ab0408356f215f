#include <breakwater/settings.hpp>

#include <algorithm>
#include <array>
#include <charconv>

namespace breakwater {

std::optional<duration> parse_duration(std::string_view text) noexcept
{
    using namespace std::chrono_literals;
    using unit = std::pair<std::string_view, duration>;
    constexpr std::array<unit, 8> units{{{"ns", 1ns},
                                         {"us", 1us},
                                         {"µs", 1us},
                                         {"ms", 1ms},
                                         {"s", 1s},
                                         {"m", 1min},
                                         {"min", 1min},
                                         {"h", 1h}}};
    const auto trimmed = [](std::string_view part) {
        part.remove_prefix(std::min(part.find_first_not_of(" \t"), part.size()));
        return part.substr(0, part.find_last_not_of(" \t") + 1);
    };

    text = trimmed(text);
    if (text == "forever")
        return forever;
    const std::string_view digits = text.substr(0, text.find_first_not_of("-.0123456789"));
    long double number = 0;
    const auto read =
        std::from_chars(digits.data(), digits.data() + digits.size(), number, std::chars_format::fixed);
    const auto* found = std::ranges::find(units, trimmed(text.substr(digits.size())), &unit::first);
    if (read.ec != std::errc() || read.ptr != digits.data() + digits.size() || found == units.end())
        return std::nullopt;
    return time_span(found->second * number).get();
}

} // namespace breakwater
