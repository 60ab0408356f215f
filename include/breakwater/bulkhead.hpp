#pragma once

#include <breakwater/policy.hpp>

#include <cstdint>
#include <optional>
#include <string_view>

namespace breakwater {

/// Lets the limit grow while the service shows no strain, and keeps it near the service's capacity when it
/// does.
struct adaptive_limit {
    /// The least that the limit may be, and where it starts. `max_concurrent` is the most. Default: 1 and 16.
    count min = 1;
    count initial = 16;

    /// How many times its unloaded latency the service may show before a cut is tried. Default: 1.5.
    double tolerance = 1.5;
};

struct bulkhead_options {
    /// How many calls may run at once. Default: 64.
    count max_concurrent = 64;

    /// How many more may wait, higher priorities first. Default: none, or 1,024 if `max_wait` is set.
    std::optional<count> max_queued = {};

    /// How long each may wait. Default: no limit.
    time_span max_wait = forever;

    /// What its rejections give as their policy. Default: "bulkhead".
    std::string_view name = "bulkhead";

    /// If set, the limit moves. Default: it is fixed.
    std::optional<adaptive_limit> adaptive = {};
};

void list_options(option_visitor& visitor, bulkhead_options& options);

/// Limits how many calls run at once, and refuses the rest with `errc::bulkhead_full`.
/// A permit is held until the call has really ended. A cancelled call leaves the queue at once, and no call
/// stays in the queue once it has too little time left to run.
class bulkhead : public policy<any_result, repeats::no> {
public:
    using options_type = bulkhead_options;
    static constexpr std::string_view type_name = "bulkhead";
    static constexpr bool has_state = true;

    explicit bulkhead(const executor_arg& executor, const bulkhead_options& options = {});

    /// How many permits are in use.
    std::int64_t running() const noexcept;

    /// How many calls wait for one.
    std::int64_t queued() const noexcept;

    /// How many permits there are now.
    std::int64_t limit() const noexcept;

    /// Changes every option but the name, without blocking. Calls that run or wait already go on.
    void update(const bulkhead_options& options) const;
};

} // namespace breakwater
