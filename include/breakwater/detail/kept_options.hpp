#pragma once

#include <breakwater/call_options.hpp>

#include <cstdint>
#include <string>

namespace breakwater::detail {

/// A call's own copy of its options.
struct kept_options {
    /// Throws `std::invalid_argument` for one that is out of range.
    explicit kept_options(const call_options& given);

    const kept_options* get() const noexcept { return this; }

    time_point deadline;
    bool repeatable;
    std::int64_t cost;
    std::string key;
};

/// In their place, so that a call with no options pays for none.
struct no_options {
    static const kept_options* get() noexcept { return nullptr; }
};

} // namespace breakwater::detail
