#pragma once

#include <breakwater/circuit_state.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>

namespace breakwater::detail {

/// A breaker's state machine. It knows nothing of Asio, and takes a lock only to change state.
class circuit {
public:
    /// One stay in one state. A result counts only in the phase that admitted its call.
    struct phase {
        std::uint32_t number = 0;
        circuit_state state = circuit_state::closed;

        bool operator==(const phase&) const = default;
    };

    struct rules {
        std::int64_t failures_to_open;
        duration open_for;
        std::int64_t successes_to_close;
    };

    /// `on_change` is called under the lock, so in order.
    circuit(rules chosen, std::function<void(const state_change&)> on_change)
        : rules_(chosen), on_change_(std::move(on_change))
    {
    }

    phase current() const noexcept { return phase_in(word_.load(std::memory_order_acquire)); }

    /// When the latest open period ends.
    time_point open_until() const noexcept { return open_until_.load(std::memory_order_relaxed); }

    /// Ends the open phase `seen` if its time is up.
    void probe(phase seen, time_point now);

    /// Counts a result. True if it is the one that decides the phase; the caller must then call `decide`.
    [[nodiscard]] bool record(phase admitted, bool succeeded) noexcept;

    /// Ends `admitted` as a success or failure at `now` does.
    void decide(phase admitted, bool succeeded, time_point now);

    std::uint64_t stale_results() const noexcept { return stale_results_.load(std::memory_order_relaxed); }

private:
    // The word holds the phase's number, then its tally, then its state. The tally is of consecutive failures
    // while closed, and of successful trials while half-open.
    static constexpr std::uint64_t one_tally = 4;
    static constexpr unsigned number_shift = 32;

    static constexpr phase phase_in(std::uint64_t word) noexcept
    {
        return {static_cast<std::uint32_t>(word >> number_shift),
                static_cast<circuit_state>(word % one_tally)};
    }

    static constexpr std::int64_t tally_in(std::uint64_t word) noexcept
    {
        return static_cast<std::int64_t>(static_cast<std::uint32_t>(word) / one_tally);
    }

    static constexpr std::uint64_t word_of(phase start) noexcept
    {
        return (std::uint64_t{start.number} << number_shift) + static_cast<std::uint64_t>(start.state);
    }

    void change(phase from, circuit_state to, time_point at);

    std::atomic<std::uint64_t> word_ = word_of({0, circuit_state::closed});
    std::atomic<time_point> open_until_{};
    rules rules_;
    std::atomic<std::uint64_t> stale_results_ = 0;
    std::mutex changing_;
    std::function<void(const state_change&)> on_change_;
};

} // namespace breakwater::detail
