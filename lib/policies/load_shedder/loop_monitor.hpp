#pragma once

#include "admission_rate.hpp"
#include "backlog_detector.hpp"
#include "support/cached_service.hpp"
#include "support/live_setting.hpp"

#include <breakwater/call_context.hpp>

#include <mutex>
#include <optional>

namespace breakwater::detail {

/// Measures the delay of one context's event loop, and decides which calls the loop has room for.
///
/// It posts a probe and times how long the probe takes to run, which is one turn of the loop. Only calls
/// cause probes, so an idle loop stays idle.
class loop_monitor final : public cached_service<loop_monitor> {
public:
    struct decision {
        bool is_admitted;
        duration loop_delay;
    };

    explicit loop_monitor(asio::execution_context& context) : cached_service(context) {}

    /// True if the call may go in without `consider`, as nearly all calls on a healthy loop may.
    bool is_quiet(call_context& call) const { return call.coarse_now() < quiet_until_.get(); }

    decision consider(call_context& call);

private:
    void shutdown() override {}
    void post_probe(const asio::any_io_executor& executor, time_point now);
    void on_probe(const asio::any_io_executor& executor, std::uint64_t number);

    live<time_point> quiet_until_{time_point::min()};

    std::mutex mutex_;
    std::uint64_t turn_number_ = 0;
    std::optional<time_point> turn_began_; // set while a probe is on its way
    time_point last_probe_posted_;
    duration last_delay_{};
    int empty_turns_ = 0; // in a row
    backlog_detector backlog_;
    std::optional<admission_rate> shedding_;
};

} // namespace breakwater::detail
