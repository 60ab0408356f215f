#pragma once

#include "pipeline_state.hpp"

#include <breakwater/call_context.hpp>

#include <atomic>
#include <vector>

namespace breakwater::detail {

/// How far a pipeline is in shutting down. Its stage lists share it.
struct drain_state {
    /// How many drains the process has begun. Each call notes this when it starts.
    static constinit inline std::atomic<std::uint32_t> drains_begun = 0;

    std::atomic<std::uint32_t> number = 0; ///< Of the drain that closed the pipeline; zero while it is open.
    std::atomic<bool> is_out_of_time = false;
    std::atomic<std::int64_t> let_through =
        0; ///< Abandoned attempts, and calls that began after the closing.
};

/// Counts as running a call that holds no share of the stages from before the drain.
class drain_pass {
public:
    static constexpr bool ends_with_call = true;

    explicit drain_pass(drain_state& of) noexcept : drain_(of) { ++drain_.let_through; }
    drain_pass(const drain_pass&) = delete;
    drain_pass& operator=(const drain_pass&) = delete;
    ~drain_pass() { --drain_.let_through; }

private:
    drain_state& drain_;
};

/// False if the call's pipeline is closed to it. The call has then been rejected.
bool passes_drain(execution& call);

/// False for a task, which is cancelled through its parent, and for a call that cleans up.
bool can_be_drained(const execution& call) noexcept;

/// Whether the call's pipeline has run out of time to drain, and the call is still to be cancelled.
bool is_past_drain(const execution& call) noexcept;

asio::awaitable<drain_result> drain_together(std::vector<shared_state> pipelines, duration allowed);

} // namespace breakwater::detail
