#include "breaker_core.hpp"

#include <boost/asio/post.hpp>

#include <utility>

namespace breakwater::detail {
namespace {

// Room for a burst of requests, beyond those that the ledger could hold.
constexpr std::int64_t request_backlog = 1024;

} // namespace

breaker_core::breaker_core(const asio::any_io_executor& executor)
    : home_(runtime::of(executor)),
      circuit_(home_.clock(), home_.random(), [this](const state_change& change) { announce(change); }),
      strand_(executor),
      ledger_(circuit_)
{
}

breaker_core::~breaker_core()
{
    home_.deadlines().cancel(*this);
}

template <class Function>
void breaker_core::on_strand(Function function)
{
    asio::post(strand_, [self = shared_from_this(), function = std::move(function)] {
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

std::shared_ptr<trial_ticket> breaker_core::request_trial(waker on_answer)
{
    const auto rules = settings();
    if (requests_ >= rules->trial_calls + rules->max_waiting + request_backlog)
        return nullptr;
    auto ticket = std::make_shared<trial_ticket>();
    ticket->on_answer = std::move(on_answer);
    ++requests_;
    on_strand([this, ticket] {
        --requests_;
        ledger_.request(ticket, *settings(), now());
    });
    return ticket;
}

void breaker_core::settle_trial(std::shared_ptr<trial_ticket> ticket)
{
    auto held = trial_ticket::use::held;
    ticket->status.compare_exchange_strong(held, trial_ticket::use::returned);
    const trial_ticket::answer given = ticket->given;
    if (given == trial_ticket::answer::pending || given == trial_ticket::answer::granted)
        on_strand([this, ticket = std::move(ticket)] { ledger_.settle(*ticket); });
}

void breaker_core::announce(const state_change& change)
{
    on_strand([this, change] { listeners_.notify(change); });
}

// Holds no strong reference here: dropping the last would take the queue's lock again.
void breaker_core::ring()
{
    asio::post(strand_, [weak = weak_from_this()] {
        if (const auto self = weak.lock())
            self->review();
    });
}

void breaker_core::review()
{
    ledger_.review(*settings(), now());
    home_.deadlines().set(*this, ledger_.next_lease_end());
}

} // namespace breakwater::detail
