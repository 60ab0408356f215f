#pragma once

#include <breakwater/options.hpp>
#include <breakwater/priority.hpp>
#include <breakwater/time.hpp>
#include <breakwater/trace_context.hpp>

#include <string_view>

namespace breakwater {

/// An option that a call takes from the guarded call around it, unless it is set. Unset, it reads as
/// `Default`.
template <class T, T Default>
class inheritable {
public:
    constexpr inheritable() noexcept = default;
    constexpr inheritable(T value) noexcept : value_(value), is_set_(true) {}

    constexpr operator T() const noexcept { return value_; }
    constexpr bool is_set() const noexcept { return is_set_; }

private:
    T value_ = Default;
    bool is_set_ = false;
};

/// What one call asks of every policy around it.
struct call_options {
    /// When the caller stops caring. Missing it is `errc::timed_out`. Default: never.
    time_point deadline = never;

    /// False for a call that must not be retried or hedged. Once the call has begun, that holds for the
    /// guarded calls around it too. A call inside it inherits it, unless that call says true. Default: unset.
    inheritable<bool, true> repeatable = {};

    /// How many of a rate limiter's tokens it takes. Default: 1.
    count cost = 1;

    /// Its entry in a cache or a keyed policy, of up to 64 KiB. It is copied. Default: none.
    std::string_view key = {};

    /// Whether the service knows a repeated request by its idempotency key. Once two attempts have been sent,
    /// a conflict (HTTP 409) then means that the other attempt is still running. Default: no.
    bool has_idempotency_key = false;

    /// Queues serve higher priorities first, and a load shedder refuses lower ones first. A call inside this
    /// one inherits it, unless that call sets its own. Default: normal.
    inheritable<breakwater::priority, breakwater::priority::normal> priority = {};

    /// Identifies the request in events and spans, and to the services that it calls. A call inside this one
    /// inherits it, unless that call has its own. Default: none.
    trace_context trace = {};
};

/// The time on the clock of `executor`'s context, from which to reckon a deadline.
time_point now(const executor_arg& executor);

} // namespace breakwater
