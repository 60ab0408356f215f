#include "breaker_core.hpp"

#include <utility>

namespace breakwater::detail {
namespace {

// Room for a burst of requests, beyond those that the ledger could hold.
constexpr std::int64_t request_backlog = 1024;

} // namespace

breaker_core::breaker_core(const asio::any_io_executor& executor)
    : home_(executor),
      circuit_(home_, [this](const state_change& change) { announce(change); }),
      ledger_(circuit_)
{
}

breaker_core::~breaker_core()
{
    home_.cancel_timer(*this);
}

template <class Function>
void breaker_core::on_strand(Function function)
{
    home_.post([self = shared_from_this(), function = std::move(function)] {
        function();
        self->review();
    });
}

void breaker_core::update(breaker_settings next)
{
    circuit_.update(next);
    settings_.set(std::move(next));
    if (circuit_.current().state() == circuit_state::half_open)
        on_strand([] {});
}

std::shared_ptr<trial_ticket> breaker_core::request_trial(priority rank, waker on_answer)
{
    const auto rules = settings();
    if (requests_ >= rules->trial_calls + rules->max_waiting + request_backlog)
        return nullptr;
    auto ticket = std::make_shared<trial_ticket>();
    ticket->rank = rank;
    ticket->on_answer = std::move(on_answer);
    if (!peers_) {
        pass_to_ledger(ticket);
        return ticket;
    }
    peers_->ask_for_slot([weak = weak_from_this(), ticket](bool may_run, std::shared_ptr<fleet_slot> slot) {
        if (const auto self = may_run ? weak.lock() : nullptr) {
            ticket->in_fleet = std::move(slot);
            self->pass_to_ledger(ticket);
        } else {
            ticket->given = trial_ticket::answer::refused;
            ticket->on_answer.wake();
        }
    });
    return ticket;
}

void breaker_core::pass_to_ledger(std::shared_ptr<trial_ticket> ticket)
{
    ++requests_;
    on_strand([this, ticket = std::move(ticket)] {
        --requests_;
        ledger_.request(ticket, *settings(), now());
    });
}

void breaker_core::join(fleet_link& fleet, std::string_view name)
{
    peers_ = fleet.join(name, weak_from_this());
    fleet.start(peers_);
}

circuit_holder::terms breaker_core::current_terms(std::int64_t times_opened) const
{
    const auto rules = settings();
    return {rules->trial_calls,
            rules->successes_to_close(),
            rules->failures_to_reopen(),
            delay_after(rules->open_periods, times_opened, home_.random()),
            circuit_.open_until() - now(),
            rules->observe_only};
}

void breaker_core::settle_trial(std::shared_ptr<trial_ticket> ticket)
{
    auto held = trial_ticket::use::held;
    ticket->status.compare_exchange_strong(held, trial_ticket::use::returned);
    const trial_ticket::answer given = ticket->given;
    if (given == trial_ticket::answer::pending || given == trial_ticket::answer::granted)
        on_strand([this, ticket = std::move(ticket)] { ledger_.settle(*ticket); });
}

void breaker_core::count_slow_call(circuit::phase admitted)
{
    on_strand([this, admitted] { circuit_.record_slow_call(admitted); });
}

void breaker_core::announce(const state_change& change)
{
    if (peers_)
        peers_->note(change);
    on_strand([this, change] { listeners_.notify(change); });
}

// Holds no strong reference here: dropping the last would wait for this very function.
void breaker_core::on_expiry()
{
    home_.post([weak = weak_from_this()] {
        if (const auto self = weak.lock())
            self->review();
    });
}

void breaker_core::review()
{
    ledger_.review(*settings(), now());
    home_.set_timer(*this, ledger_.next_lease_end());
}

} // namespace breakwater::detail
