#pragma once

#include "circuit.hpp"
#include "policies/common/fleet_link.hpp"
#include "support/ranked_queue.hpp"

#include <breakwater/waker.hpp>

#include <atomic>
#include <list>
#include <memory>
#include <optional>

namespace breakwater::detail {

/// One caller's request for a trial slot. Its atomics are all that the caller and the strand both write.
struct trial_ticket : queue_entry {
    enum class answer : unsigned char { pending, granted, refused, look_again };
    enum class use : unsigned char { held, returned, spent };

    waker on_answer;
    std::atomic<answer> given = answer::pending;
    std::atomic<use> status = use::held;
    circuit::phase phase;                 ///< Set before it is granted.
    time_point lease_end = never;         ///< Likewise.
    std::shared_ptr<fleet_slot> in_fleet; ///< Likewise, if the fleet has a say.

private:
    friend class trial_ledger;
    using list = std::list<std::shared_ptr<trial_ticket>>;
    list* listed_in_ = nullptr;
    list::iterator position_;
};

/// Who holds a breaker's trial slots, and who waits for one. It is used only on the breaker's strand.
class trial_ledger {
public:
    explicit trial_ledger(circuit& machine) : circuit_(machine) {}

    void request(const std::shared_ptr<trial_ticket>& ticket, const breaker_settings& rules, time_point now);

    /// The ticket's caller is done with it.
    void settle(trial_ticket& ticket);

    /// Ends leases that have run out, and answers whoever can be answered.
    void review(const breaker_settings& rules, time_point now);

    /// When `review` next has a lease to end.
    time_point next_lease_end() const noexcept
    {
        return holders_.empty() ? never : holders_.front()->lease_end;
    }

private:
    using list = trial_ticket::list;

    void end_overdue_lease(time_point now);
    void answer(const trial_ticket& waiting, trial_ticket::answer given);

    circuit& circuit_;
    circuit::phase phase_;
    std::int64_t spent_ = 0;
    list holders_; // in the order of their leases
    list waiting_;
    ranked_queue<trial_ticket> queue_; // the order of those who wait
};

} // namespace breakwater::detail
