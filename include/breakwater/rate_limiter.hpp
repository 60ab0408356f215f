#pragma once

#include <breakwater/fleet_membership.hpp>
#include <breakwater/policy.hpp>

#include <optional>
#include <string_view>

namespace breakwater {

struct rate_limiter_options {
    /// How many tokens come, evenly spaced, in each `per`. Default: 100 a second.
    count limit = 100;
    time_span per = std::chrono::seconds(1);

    /// How many it holds, and starts with. Default: `limit`.
    std::optional<count> burst = {};

    /// How long a call may wait for its tokens, higher priorities first. Default: not at all.
    time_span max_wait = duration::zero();

    /// How many calls may wait so. Default: 1,024.
    count max_queued = 1024;

    /// What its rejections give as their policy. Default: "rate_limiter".
    std::string_view name = "rate_limiter";

    /// The fleet with whose rate limiters of the same name it is shared. It cannot be changed later. Default:
    /// none.
    fleet_membership fleet = {};
};

void list_options(option_visitor& visitor, rate_limiter_options& options);

/// An exact token bucket. A call that would wait past `max_wait` or a deadline is refused at once with
/// `errc::rate_limited`. A cancelled call leaves the queue, and those behind it move up.
class rate_limiter : public policy<any_result, repeats::no> {
public:
    using options_type = rate_limiter_options;
    static constexpr std::string_view type_name = "rate_limiter";
    static constexpr bool has_state = true;

    explicit rate_limiter(const executor_arg& executor, const rate_limiter_options& options = {});

    /// Changes every option but the name and the fleet. Tokens that have been spent stay spent.
    void update(const rate_limiter_options& options) const;
};

} // namespace breakwater
