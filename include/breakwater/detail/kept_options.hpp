#pragma once

#include <breakwater/call_options.hpp>
#include <breakwater/detail/thread_cache.hpp>

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

namespace breakwater::detail {

/// Room for a key, which is reused so that a long one costs no allocation.
struct key_text {
    void recycle() noexcept;

    std::string text;
    key_text* next_spare = nullptr;
};

/// A call's own copy of its options.
struct kept_options {
    static constexpr std::uint32_t no_drain_count = std::numeric_limits<std::uint32_t>::max();

    /// Throws `std::invalid_argument` for one that is out of range.
    explicit kept_options(const call_options& given);

    const kept_options* get() const noexcept { return this; }
    std::string_view key() const noexcept { return kept_key ? kept_key->text : std::string_view(); }
    call_options as_given() const noexcept
    {
        return {deadline, repeatable, cost, key(), has_idempotency_key, priority, trace};
    }

    time_point deadline;
    decltype(call_options::repeatable) repeatable;
    decltype(call_options::priority) priority;
    bool has_idempotency_key;
    std::uint32_t drains_before = no_drain_count; ///< Set by a `carried_context`.
    std::int64_t cost;
    pooled<key_text> kept_key;
    trace_context trace;
};

/// In their place, so that a call with no options pays for none.
struct no_options {
    static const kept_options* get() noexcept { return nullptr; }
};

} // namespace breakwater::detail
