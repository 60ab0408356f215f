#pragma once

#include <breakwater/policy.hpp>

#include <boost/asio/cancellation_type.hpp>

#include <string_view>

namespace breakwater {

struct timeout_options {
    /// What the call is sent at the deadline: `terminal`, `partial` or `total`. Default: `terminal`.
    asio::cancellation_type cancellation = asio::cancellation_type::terminal;

    /// How long a call may ignore a gentler type before it is sent `terminal`. Default: 250 ms.
    time_span grace = std::chrono::milliseconds(250);

    /// What its errors give as their policy. Default: "timeout".
    std::string_view name = "timeout";

    /// Whether to return at the deadline, or on cancellation, without waiting for the call. Default: no.
    ///
    /// The callable is kept, and permits are held, until the call really ends; its value is then dropped.
    /// So it must own all that it uses: capture by value, and do not pass `std::ref`.
    bool abandon = false;
};

/// Cancels a call that runs too long, waits for it to unwind, and ends in `errc::timed_out`.
/// A good value that comes late is still delivered. The caller's own cancellation passes through, and wins
/// over the deadline.
class timeout : public policy<any_result, repeats::no> {
public:
    timeout(const executor_arg& executor, time_span limit, const timeout_options& options = {});
};

} // namespace breakwater
