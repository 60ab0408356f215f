#include "trial_ledger.hpp"

#include <iterator>

namespace breakwater::detail {

using reply = trial_ticket::answer;
using use = trial_ticket::use;

void trial_ledger::request(const std::shared_ptr<trial_ticket>& ticket, const breaker_settings& rules,
                           time_point now)
{
    ticket->position_ = waiting_.insert(waiting_.end(), ticket);
    ticket->listed_in_ = &waiting_;
    ticket->since = now;
    queue_.insert(*ticket);
    review(rules, now);
    if (queue_.size() > rules.max_waiting)
        answer(*std::prev(queue_.end()), reply::refused);
}

void trial_ledger::review(const breaker_settings& rules, time_point now)
{
    end_overdue_lease(now);
    if (const circuit::phase current = circuit_.current(); current != phase_) {
        while (!holders_.empty())
            settle(*holders_.front());
        phase_ = current;
        spent_ = 0;
    }
    while (!queue_.empty()) {
        trial_ticket& first = queue_.front();
        if (phase_.state() != circuit_state::half_open || first.status != use::held) {
            answer(first, reply::look_again);
        } else if (std::ssize(holders_) + spent_ < rules.trial_calls) {
            first.phase = phase_;
            first.lease_end = later(now, rules.trial_lease);
            answer(first, reply::granted);
        } else {
            break;
        }
    }
}

void trial_ledger::end_overdue_lease(time_point now)
{
    while (next_lease_end() <= now) {
        trial_ticket& oldest = *holders_.front();
        if (oldest.status == use::held)
            circuit_.end_lease(oldest.phase, oldest.lease_end);
        settle(oldest);
    }
}

void trial_ledger::answer(const trial_ticket& waiting, trial_ticket::answer given)
{
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the list's may be the last
    const std::shared_ptr<trial_ticket> ticket = *waiting.position_;
    if (given == reply::granted) {
        queue_.erase(*ticket);
        holders_.splice(holders_.end(), waiting_, ticket->position_);
        ticket->listed_in_ = &holders_;
    } else {
        settle(*ticket);
    }
    ticket->given = given;
    ticket->on_answer.wake();
}

void trial_ledger::settle(trial_ticket& ticket)
{
    list* const from = std::exchange(ticket.listed_in_, nullptr);
    if (!from)
        return;
    if (from == &waiting_)
        queue_.erase(ticket);
    else if (ticket.status == use::spent)
        ++spent_;
    if (ticket.in_fleet)
        ticket.in_fleet->end();
    from->erase(ticket.position_);
}

} // namespace breakwater::detail
