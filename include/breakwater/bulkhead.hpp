#pragma once

#include <breakwater/policy.hpp>

#include <cstdint>
#include <string_view>

namespace breakwater {

struct bulkhead_options {
    /// How many calls may run at once. Default: 64.
    count max_concurrent = 64;

    /// How many more may wait, first in, first out. Default: none.
    count max_queued = 0;

    /// How long each may wait. Default: no limit.
    time_span max_wait = forever;

    /// What its rejections give as their policy. Default: "bulkhead".
    std::string_view name = "bulkhead";
};

/// Limits how many calls run at once, and refuses the rest with `errc::bulkhead_full`.
/// A permit is held until the call has really ended. A cancelled call leaves the queue at once.
class bulkhead : public policy<any_result, repeats::no> {
public:
    explicit bulkhead(const executor_arg& executor, const bulkhead_options& options = {});

    /// How many permits are in use.
    std::int64_t running() const noexcept;

    /// How many calls wait for one.
    std::int64_t queued() const noexcept;

    /// Changes `max_concurrent` without blocking. Calls that run already go on.
    void resize(count max_concurrent) const;
};

} // namespace breakwater
