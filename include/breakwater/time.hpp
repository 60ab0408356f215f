#pragma once

#if __cplusplus < 202002L && !defined(_MSVC_LANG)
#error "Breakwater needs C++20"
#endif

#include <chrono>

namespace breakwater {

/// All time is steady. A context on virtual time gives time points of the same type.
using clock_type = std::chrono::steady_clock;
using duration = clock_type::duration;
using time_point = clock_type::time_point;

/// The duration that has no end.
inline constexpr duration forever = duration::max();

/// The time point that does not come.
inline constexpr time_point never = time_point::max();

/// `from + by`, or `never` where that would overflow.
constexpr time_point later(time_point from, duration by) noexcept
{
    return by == forever || (by > duration::zero() && from > never - by) ? never : from + by;
}

/// A duration as an option. Takes any `std::chrono` duration and saturates: its `max()` means `forever`.
class time_span {
public:
    template <class Rep, class Period>
    constexpr time_span(std::chrono::duration<Rep, Period> value) noexcept : value_(saturate(value))
    {
    }

    constexpr duration get() const noexcept { return value_; }

private:
    template <class Duration>
    static constexpr duration saturate(Duration value) noexcept
    {
        using wide = std::chrono::duration<long double, duration::period>;
        const long double ticks = wide(value).count();
        if (value == Duration::max() || ticks >= wide(forever).count())
            return forever;
        // NaN goes with the most negative values, which every option refuses.
        if (!(ticks > wide(duration::min()).count()))
            return duration::min();
        return std::chrono::round<duration>(wide(value));
    }

    duration value_;
};

} // namespace breakwater
