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

/// A timeout's limit and its options as one, as a settings file has them.
struct timeout_settings : timeout_options {
    time_span limit = duration::zero();
};

void list_options(option_visitor& visitor, timeout_settings& options);

/// Cancels a call that runs too long, waits for it to unwind, and ends in `errc::timed_out`.
/// A good value that comes late is still delivered. The caller's own cancellation passes through, and wins
/// over the deadline.
class timeout : public policy<any_result, repeats::no> {
public:
    using options_type = timeout_settings;
    static constexpr std::string_view type_name = "timeout";
    static constexpr bool has_state = false;

    timeout(const executor_arg& executor, time_span limit, const timeout_options& options = {});
    timeout(const executor_arg& executor, const timeout_settings& settings);

    /// Changes the limit and every option but `name` and `abandon`. Calls in flight keep their deadlines.
    void update(time_span limit, const timeout_options& options = {}) const;
};

} // namespace breakwater
