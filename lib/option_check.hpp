#pragma once

#include <breakwater/options.hpp>
#include <breakwater/time.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace breakwater::detail {

/// A duration as it would be written, such as "250ms".
std::string to_text(duration value);

/// Reads a policy's options, and throws `std::invalid_argument` for one that is out of range.
class option_check {
public:
    /// The most of anything that is counted in memory.
    static constexpr std::int64_t most = 1'000'000'000;

    explicit constexpr option_check(std::string_view policy) noexcept : policy_(policy) {}

    std::int64_t in_range(std::string_view option, count value, std::int64_t low,
                          std::int64_t high = most) const;
    double in_range(std::string_view option, double value, double low, double high) const;
    duration positive(std::string_view option, time_span value) const;
    duration not_negative(std::string_view option, time_span value) const;

    /// For an option that must not be less than another.
    duration at_least(std::string_view option, time_span value, std::string_view other, duration low) const;

    [[noreturn]] void refuse(std::string_view option, std::string_view value, std::string_view valid) const;

private:
    std::string_view policy_;
};

} // namespace breakwater::detail
