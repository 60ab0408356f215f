#pragma once

#include <breakwater/circuit_breaker_options.hpp>
#include <breakwater/circuit_state.hpp>
#include <breakwater/policy.hpp>
#include <breakwater/subscription.hpp>

#include <cstdint>
#include <functional>

namespace breakwater {

/// Stops calling a service that keeps failing, and lets a few trial calls find out when it is back.
/// Refuses with `errc::circuit_open`. A cancelled call counts for nothing, and gives back its trial slot.
class circuit_breaker : public policy<any_result, repeats::no> {
public:
    using options_type = circuit_breaker_options;
    static constexpr std::string_view type_name = "circuit_breaker";
    static constexpr bool has_state = true;

    /// Its strand is made over `executor`, whose context must keep running for trials to be granted.
    explicit circuit_breaker(const executor_arg& executor, const circuit_breaker_options& options = {});

    /// The state that a call made now would meet.
    circuit_state state() const;

    /// Refuses every call, even if it only observes, or admits every call and counts none, until `reset`.
    void force_open() const;
    void force_closed() const;

    /// Closes it, forgets what it has counted, and lifts a forced state.
    void reset() const;

    /// Changes every option but the name and the fleet. The state stays, and so do the counts of windows of
    /// the same size. An open period or lease that has begun keeps its length.
    void update(const circuit_breaker_options& options) const;

    /// Calls `listener` on the strand for each change of state, in order. What it throws is ignored.
    subscription on_state_change(std::function<void(const state_change&)> listener) const;

    /// How many results were ignored because the state had changed since their calls were admitted.
    std::uint64_t stale_results() const noexcept;

    /// The strand on which trial slots are granted and settled, and listeners run.
    asio::any_io_executor get_executor() const;
};

} // namespace breakwater
