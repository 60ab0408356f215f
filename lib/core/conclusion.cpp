// How an attempt's value or error, and the deadlines around it, become the call's ending.

#include "call_tree.hpp"
#include "runtime/context_service.hpp"
#include "unrepeatable_exceptions.hpp"

#include <algorithm>
#include <system_error>
#include <tuple>

namespace breakwater::detail {
namespace {

using namespace std::chrono_literals;

// A loop that is this late with a deadline was stalled, and may not have sent the request or read the reply.
constexpr duration stalled_loop = 100ms;

// A value that is this late, with no cancellation sent yet, was waiting for our own loop.
constexpr duration waiting_reply = 5ms;

origin origin_of(const limit_node& limit) noexcept
{
    return {limit.terms->policy, limit.owner->stages->name};
}

/// A server that was told the deadline gives up just before the caller does.
bool is_nearly_over(const limit_node& limit, time_point now) noexcept
{
    if (!limit.terms->is_per_call)
        return false;
    const duration allowed = limit.deadline - limit.started;
    // At most half, or a very short deadline would excuse every error.
    return later(now, std::min(std::max<duration>(5ms, allowed / 10), allowed / 2)) >= limit.deadline;
}

void report_if_timed_out(execution& call)
{
    if (call.is_watched() && call.verdict.is_ours() && call.code() == errc::timed_out)
        call.publish(event_kind::timeout, call.limit->tightest->original().terms->policy, call.code());
}

} // namespace

error_code code_of(const std::exception* thrown) noexcept
{
    error_code code;
    if (const auto* boosts = dynamic_cast<const boost::system::system_error*>(thrown))
        code = boosts->code();
    else if (const auto* standard = dynamic_cast<const std::system_error*>(thrown))
        code = standard->code();
    return code ? code : errc::exception;
}

error_code code_of(const std::exception_ptr& thrown) noexcept
{
    try {
        if (thrown)
            std::rethrow_exception(thrown);
        return {};
    } catch (const std::exception& caught) {
        return code_of(&caught);
    } catch (...) {
        return errc::exception;
    }
}

duration execution::service_time_until(time_point moment) const noexcept
{
    return moment - attempt_started - (tree ? tree->waited - tree->waited_before_attempt : duration());
}

interrupt_status execution::status()
{
    const cancel_reason reason = cancellation();
    const limit_node* const tightest = limit ? &limit->tightest->original() : nullptr;
    interrupt_status status{.is_cancelled = reason != cancel_reason::none};
    if (tightest) {
        status.has_expired = now() >= tightest->deadline;
        status.deadline_of = origin_of(*tightest);
    }
    if (attempt_started == unread || reason == cancel_reason::caller)
        return status;

    breakwater::cut_off facts;
    if (reason == cancel_reason::lost_hedge)
        facts.by = cut_off::reason::hedge;
    else if (tightest && (status.has_expired || is_nearly_over(*tightest, now())))
        facts.by = tightest->terms->is_per_call ? cut_off::reason::deadline : cut_off::reason::timeout;
    else
        return status;
    facts.service_time = service_time_until(now());
    facts.had_whole_timeout = limit && facts.service_time >= limit->shortest_timeout / 10 * 9;
    facts.loop_was_stalled = status.has_expired && std::min(tightest->signalled_at, now()) >
                                                       later(tightest->deadline, stalled_loop);
    status.attempt = facts;
    return status;
}

void execution::conclude_with_value()
{
    if (stages->classify) {
        if (const error_code code = stages->classify(operation->view())) {
            conclude_with_error({{code, nullptr}});
            return;
        }
    }
    if (!limit || !service().clock().has_reached(deadline())) [[likely]] {
        verdict.succeed();
        return;
    }
    time = unread;
    interrupt_status late = status();
    if (late.attempt && limit->tightest->original().signalled_at == never &&
        now() > later(deadline(), waiting_reply))
        late.attempt->loop_was_stalled = true;
    verdict.succeed_late(late.attempt);
    if (is_watched())
        publish(event_kind::overrun, late.deadline_of.policy, {}, now() - deadline());
}

void execution::conclude_with_error(raised_error raised, const breakwater::failure* thrown)
{
    time = unread;
    if (raised.exception && unrepeatable_exceptions::contains(raised.exception))
        forbid_repeats_around(*this);
    verdict.fail(std::move(raised), thrown, status());
    report_if_timed_out(*this);
}

void execution::conclude_with_exception(const std::exception* thrown)
{
    operation->discard();
    if (thrown && unrepeatable_exceptions::is_wrapped_in(*thrown))
        forbid_repeats_around(*this);
    const auto* ours = dynamic_cast<const error*>(thrown);
    conclude_with_error({{code_of(thrown), std::current_exception()}},
                        ours && ours->code() ? &ours->details() : nullptr);
}

void execution::conclude_as_interrupted()
{
    operation->discard();
    verdict.interrupt(status());
    report_if_timed_out(*this);
}

bool execution::may_be_duplicate() const noexcept
{
    bool has_key = false;
    bool was_sent_twice = false;
    for (const execution* each = this; each; each = parent_of(*each)) {
        has_key = has_key || (each->options && each->options->has_idempotency_key);
        was_sent_twice = was_sent_twice || each->attempts_made > 1;
    }
    return (has_key && was_sent_twice) || verdict.nested_was_duplicate();
}

void execution::require_failure()
{
    if (kind() == ending::success)
        std::ignore = abort("breakwater: a stage ended a call with neither a result nor a rejection");
}

std::exception_ptr execution::to_exception()
{
    require_failure();
    if (verdict.exception())
        return verdict.exception();
    std::exception_ptr made = std::make_exception_ptr(error(failure()));
    if (!is_repeatable() && !parent_of(*this))
        unrepeatable_exceptions::add(made);
    return made;
}

} // namespace breakwater::detail
