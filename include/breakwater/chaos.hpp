#pragma once

#include <breakwater/policy.hpp>

#include <boost/asio/error.hpp>

#include <string_view>

namespace breakwater {

struct chaos_options {
    /// Default: off, whatever the rates.
    bool enabled = false;

    /// The share of calls that fail with `fault`, without reaching the service. Default: none, and a reset
    /// connection.
    double fault_rate = 0;
    error_code fault = asio::error::connection_reset;

    /// The share of calls that are first held up for `delay`, as if by the service. Default: none, and 1 s.
    double delay_rate = 0;
    time_span delay = std::chrono::seconds(1);

    /// What its faults give as their policy. Default: "chaos".
    std::string_view name = "chaos";
};

void list_options(option_visitor& visitor, chaos_options& options);

/// Injects faults and delays, to rehearse an outage. `testing::seed` makes them repeatable.
/// Cancellation ends a delay at once.
class chaos : public policy<any_result, repeats::no> {
public:
    using options_type = chaos_options;
    static constexpr std::string_view type_name = "chaos";
    static constexpr bool has_state = false;

    explicit chaos(const executor_arg& executor, const chaos_options& options = {});

    /// From any thread. Calls that are being held up stay so.
    void enable(bool on) const noexcept;

    /// Changes every option but the name.
    void update(const chaos_options& options) const;
};

} // namespace breakwater
