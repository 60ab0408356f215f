#pragma once

#include <breakwater/priority.hpp>
#include <breakwater/time.hpp>
#include <breakwater/trace_context.hpp>

#include <cstdint>
#include <string_view>

namespace breakwater {

/// Says that no part of an attempt's request has left this process, as while it is still connecting. If the
/// attempt fails while the mark is set, it may be retried even though the call is not repeatable.
class unsent_mark {
public:
    unsent_mark() = default;
    explicit unsent_mark(bool& is_unsent) noexcept : is_unsent_(&is_unsent) {}

    // Use these only until the attempt ends. Clear the mark before writing the first byte.
    void set() const noexcept { change_to(true); }
    void clear() const noexcept { change_to(false); }

private:
    void change_to(bool value) const noexcept
    {
        if (is_unsent_)
            *is_unsent_ = value;
    }

    bool* is_unsent_ = nullptr;
};

/// What a call may take as its argument.
struct attempt {
    std::int64_t number = 0;     ///< Counts from 1.
    time_point deadline = never; ///< The earliest deadline around this attempt.

    /// Where a `balancer` has sent this attempt, or else empty. It is valid until the attempt ends.
    std::string_view endpoint = {};

    // The call's own options, or those that it has inherited.
    breakwater::priority priority = breakwater::priority::normal;
    bool repeatable = true;

    unsent_mark unsent = {};

    /// Null if the call has none. It is valid until the attempt ends.
    const trace_context* trace = nullptr;
};

} // namespace breakwater
