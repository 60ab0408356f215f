#include "breaker_core.hpp"
#include "option_check.hpp"

#include <breakwater/circuit_breaker.hpp>

#include <optional>

namespace breakwater {
namespace {

using detail::breaker_core;
using detail::circuit;
using detail::trial_ticket;

constexpr detail::option_check breaker_check("circuit_breaker");

/// How a call got through, or is trying to.
struct admission {
    admission(breaker_core& owner, circuit::phase seen) noexcept : core(owner), phase(seen) {}
    admission(const admission&) = delete;
    admission& operator=(const admission&) = delete;

    ~admission()
    {
        if (ticket)
            core.settle_trial(std::move(ticket));
    }

    breaker_core& core;
    circuit::phase phase;
    std::shared_ptr<trial_ticket> ticket;
};

std::shared_ptr<breaker_core> make_core(const asio::any_io_executor& executor,
                                        const circuit_breaker_options& options)
{
    const circuit::rules circuit_rules{breaker_check.in_range("trip.failures", options.trip.failures, 1),
                                       breaker_check.positive("open_for", options.open_for),
                                       breaker_check.in_range("trial_calls", options.trial_calls, 1)};
    const std::int64_t max_waiting = breaker_check.in_range("max_waiting", options.max_waiting, 1);
    const detail::trial_ledger::rules trial_rules{options.trial_calls.get(),
                                                  breaker_check.positive("trial_lease", options.trial_lease),
                                                  options.wait_for_verdict ? max_waiting : 0};
    return std::make_shared<breaker_core>(executor, circuit_rules, trial_rules);
}

class breaker_stage final : public stateful_stage<admission> {
public:
    breaker_stage(const asio::any_io_executor& executor, circuit_breaker_options options)
        : stateful_stage(options.name),
          core_(make_core(executor, options)),
          lease_(options.trial_lease.get()),
          when_(std::move(options.when)),
          healthy_when_(std::move(options.healthy_when))
    {
    }

    step enter(call_context& call) override
    {
        const circuit::phase seen = core_->look();
        if (seen.state == circuit_state::open)
            return call.reject(errc::circuit_open, core_->machine().open_until());
        admission& admitted = emplace_local(call, *core_, seen);
        if (seen.state == circuit_state::closed)
            return step::inward;
        admitted.ticket = core_->request_trial(call.suspend(later(call.now(), lease_)));
        return admitted.ticket ? step::wait : call.reject(errc::circuit_open);
    }

    step resume(call_context& call) override
    {
        admission& admitted = *local(call);
        const trial_ticket::answer given = admitted.ticket->given;
        if (given == trial_ticket::answer::granted)
            admitted.phase = admitted.ticket->phase;
        // The verdict may have come while the answer was on its way.
        if (given == trial_ticket::answer::look_again || core_->machine().current() != admitted.phase)
            return enter(call);
        return given == trial_ticket::answer::granted ? step::inward : call.reject(errc::circuit_open);
    }

    step leave(call_context& call) override
    {
        const admission& admitted = *local(call);
        // The strand may be too busy to have ended the lease, but the result is the same.
        if (admitted.ticket && core_->now() >= admitted.ticket->lease_end)
            core_->machine().decide(admitted.phase, false, admitted.ticket->lease_end);
        if (const std::optional<bool> healthy = judge(call)) {
            if (admitted.ticket)
                admitted.ticket->status = trial_ticket::use::spent;
            core_->record(admitted.phase, *healthy);
        }
        return step::outward;
    }

    breaker_core& core() noexcept { return *core_; }

private:
    /// Whether the call found the service healthy, if it found out.
    std::optional<bool> judge(call_context& call) const
    {
        if (call.kind() == ending::success)
            return call.is_blameless() ? std::nullopt : std::optional(!call.is_late());
        if (call.kind() != ending::failure)
            return std::nullopt;
        if (healthy_when_ && healthy_when_(call.failure()))
            return true;
        return call.matches(when_) ? std::optional(false) : std::nullopt;
    }

    std::shared_ptr<breaker_core> core_;
    duration lease_;
    failure_predicate when_;
    failure_predicate healthy_when_;
};

} // namespace

circuit_breaker::circuit_breaker(const executor_arg& executor, circuit_breaker_options options)
    : policy(std::make_shared<breaker_stage>(executor.get(), std::move(options)))
{
}

circuit_state circuit_breaker::state() const
{
    return only_stage<breaker_stage>().core().look().state;
}

subscription circuit_breaker::on_state_change(std::function<void(const state_change&)> listener) const
{
    return only_stage<breaker_stage>().core().listeners().add(std::move(listener));
}

std::uint64_t circuit_breaker::stale_results() const noexcept
{
    return only_stage<breaker_stage>().core().machine().stale_results();
}

asio::any_io_executor circuit_breaker::get_executor() const
{
    return only_stage<breaker_stage>().core().strand();
}

} // namespace breakwater
