#include "circuit.hpp"

namespace breakwater::detail {

void circuit::probe(phase seen, time_point now)
{
    if (now >= open_until())
        change(seen, circuit_state::half_open, now);
}

bool circuit::record(phase admitted, bool succeeded) noexcept
{
    const bool is_trial = admitted.state == circuit_state::half_open;
    const std::int64_t decisive = is_trial ? rules_.successes_to_close : rules_.failures_to_open;
    std::uint64_t word = word_.load(std::memory_order_relaxed);
    while (phase_in(word) == admitted) {
        if (is_trial && !succeeded)
            return true;
        const bool adds = succeeded == is_trial;
        if (adds && tally_in(word) + 1 >= decisive)
            return true;
        const std::uint64_t next = adds ? word + one_tally : word_of(admitted);
        // A healthy service changes nothing, so its callers share the word without contention.
        if (next == word || word_.compare_exchange_weak(word, next))
            return false;
    }
    stale_results_.fetch_add(1, std::memory_order_relaxed);
    return false;
}

void circuit::decide(phase admitted, bool succeeded, time_point now)
{
    change(admitted, succeeded ? circuit_state::closed : circuit_state::open, now);
}

void circuit::change(phase from, circuit_state to, time_point at)
{
    const std::lock_guard lock(changing_);
    if (current() != from)
        return;
    if (to == circuit_state::open)
        open_until_.store(later(at, rules_.open_for), std::memory_order_relaxed);
    word_.store(word_of({from.number + 1, to}), std::memory_order_release);
    on_change_({from.state, to, at});
}

} // namespace breakwater::detail
