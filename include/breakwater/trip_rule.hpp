#pragma once

#include <breakwater/options.hpp>
#include <breakwater/time.hpp>

#include <optional>
#include <variant>

namespace breakwater {

/// Trips after this many failures with no success between them.
struct consecutive_failures {
    count failures = 5;
};

/// A window of the latest calls, up to 100,000.
struct last_calls {
    count calls = 100;
};

/// The latest calls, or those of the latest while. A time window rolls in steps of a tenth.
using call_window = std::variant<last_calls, time_span>;

/// Trips when at least `threshold` of the calls in the window failed, if it holds `minimum_calls`.
struct failure_rate {
    double threshold = 0.5;
    call_window window = last_calls{};
    count minimum_calls = 20;
};

/// The same for calls, failed or not, that have run for `slower_than` or longer. A trial that slow has
/// failed.
struct slow_call_rate {
    double threshold = 0.5;
    time_span slower_than = std::chrono::seconds(1);
    call_window window = last_calls{};
    count minimum_calls = 20;
};

/// The standard rule, for a busy service that always has some errors. Trips when the latest `window` results,
/// none older than `max_age`, hold `minimum_failures` failures of different calls, and those are at least
/// `threshold` of the results and of the calls that are running beside them.
///
/// With this rule, the majority of the trials decides whether the breaker closes.
struct failure_share {
    double threshold = 0.5;
    count minimum_failures = 10;
    count window = 100;
    time_span max_age = std::chrono::seconds(10);
};

void list_options(option_visitor& visitor, failure_share& rule);

/// One rule, or several of different kinds joined by `|`, any of which trips the breaker.
struct trip_rule {
    trip_rule(consecutive_failures rule = {}) noexcept : consecutive(rule) {}
    trip_rule(failure_rate rule) noexcept : failures(rule) {}
    trip_rule(slow_call_rate rule) noexcept : slow_calls(rule) {}
    trip_rule(failure_share rule) noexcept : share(rule) {}

    std::optional<consecutive_failures> consecutive;
    std::optional<failure_rate> failures;
    std::optional<slow_call_rate> slow_calls;
    std::optional<failure_share> share;
};

/// Throws `std::invalid_argument` if both have a rule of the same kind.
trip_rule operator|(trip_rule left, const trip_rule& right);

} // namespace breakwater
