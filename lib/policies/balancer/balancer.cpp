#include "options.hpp"
#include "roster.hpp"
#include "support/code_of.hpp"

#include <breakwater/option_visitor.hpp>

namespace breakwater {
namespace {

using detail::admission;
using detail::lineup;
using detail::random_bits;
using detail::replica;
using detail::track_record;
using detail::trial_ticket;

/// One attempt's use of one endpoint. If the attempt is abandoned, this lasts until it really ends.
struct assignment {
    detail::replica_pin endpoint;
    endpoint_group group;
    circuit_state listed_as;
    float weight; ///< Of its result, in the endpoint's track record.
    std::optional<admission> admitted = {};

    assignment(detail::replica_pin pinned, const detail::member& place, bool is_probe) noexcept
        : endpoint(std::move(pinned)),
          group(place.group),
          listed_as(place.state),
          weight(is_probe ? track_record::probe_weight : track_record::usual_weight)
    {
    }
};

class balancer_stage final : public stateful_stage<assignment> {
public:
    balancer_stage(const executor_arg& executor, const balancer_settings& settings)
        : stateful_stage(settings.name), roster_(executor, settings)
    {
        if (settings.endpoints)
            roster_.set_endpoints(*settings.endpoints);
    }

    step enter(call_context& call) override { return route(call, true); }

    step resume(call_context& call) override
    {
        assignment& given = *local(call);
        const trial_ticket::answer answer = given.endpoint->gate().answer_to(*given.admitted);
        return answer == trial_ticket::answer::granted
                   ? admit(call, given)
                   : route(call, answer == trial_ticket::answer::look_again);
    }

    step leave(call_context& call) override
    {
        assignment& given = *local(call);
        count(call, given);
        given.admitted.reset();
        if (call.kind() == ending::success) [[likely]]
            return step::outward;
        note_tried(call, given);
        return move_on(call);
    }

    void describe(stage_info& info) const override
    {
        info.kind = balancer::type_name;
        roster_.describe(info);
    }

    void bound(call_bounds& bounds) const override { bounds.can_be_rejected = true; }

    subscription subscribe(const std::function<void(const event&)>& listener) override
    {
        return roster_.listeners().add([listener, policy = name()](event happened) {
            happened.policy = policy;
            listener(happened);
        });
    }

    detail::roster& endpoints() noexcept { return roster_; }

private:
    // An endpoint that has missed so many calls in a row is down, whatever the others do. So is a whole set.
    static constexpr std::uint32_t misses_of_outage = 20;
    static constexpr std::int64_t most_attempts_to_move = 8;

    step route(call_context& call, bool may_take_trial)
    {
        const time_point now = roster_.coarse_now();
        if (now >= roster_.next_trial()) [[unlikely]]
            roster_.review();
        const step next = place({call, now, suits_probe(call, now), may_take_trial});
        return next != step::outward ? next : refuse(call);
    }

    /// An attempt that cost its replica no work goes to another at once, with no backoff and no budget.
    [[gnu::noinline]] step move_on(call_context& call)
    {
        if (call.kind() != ending::failure || call.cut_off() || call.is_interrupted() ||
            call.failure().is_permanent)
            return step::outward;
        const bool may_move = call.was_unsent() ? call.attempts() < most_attempts_to_move
                                                : call.failure().advice == retry_advice::try_elsewhere &&
                                                      call.is_repeatable() && call.is_first_time(this);
        if (!may_move || place({.call = call,
                                .now = roster_.coarse_now(),
                                .may_probe = false,
                                .may_take_trial = false,
                                .may_return = false}) == step::outward)
            return step::outward;
        call.report(event_kind::retry, call.code());
        return step::inward;
    }

    /// Gives `step::outward` if no endpoint can take the attempt.
    step place(detail::pick_request request)
    {
        call_context& call = request.call;
        for (assignment* given = assign(request); given; given = assign(request)) {
            detail::breaker_gate& gate = given->endpoint->gate();
            const detail::circuit::phase seen = gate.machine().look();
            admission& asking = given->admitted.emplace(gate.core(), seen);
            if (seen.state() != given->listed_as) [[unlikely]]
                roster_.review();
            else if (seen.state() == circuit_state::closed) [[likely]]
                return admit(call, *given);
            else if (gate.request_trial(call, asking))
                return step::wait;
            else
                request.may_take_trial = false;
        }
        return step::outward;
    }

    /// Null if no endpoint can take the attempt.
    assignment* assign(const detail::pick_request& request)
    {
        detail::member chosen{};
        bool is_probe = false;
        detail::replica_pin pinned = roster_.with_lineup([&](const lineup& current, random_bits& random) {
            const detail::pick found = current.choose(request, random);
            if (!found.chosen)
                return detail::replica_pin();
            chosen = *found.chosen;
            is_probe = found.is_probe;
            return chosen.held->begin_attempt(request.now);
        });
        return pinned ? &emplace_local(request.call, std::move(pinned), chosen, is_probe) : nullptr;
    }

    /// A retry can save a probe that fails. Calls that cannot be repeated serve only where there are no
    /// others.
    bool suits_probe(call_context& call, time_point now) noexcept
    {
        constexpr duration patience = std::chrono::seconds(10);
        if (!call.is_repeatable())
            return now >= later(last_repeatable_, patience);
        last_repeatable_.change_to(now);
        return call.attempts() == 0;
    }

    step admit(call_context& call, assignment& given)
    {
        given.endpoint->gate().admit(call, *given.admitted);
        call.route_to(given.endpoint->name());
        if (call.may_have_rivals()) [[unlikely]]
            note_tried(call, given);
        // An attempt that never ends would otherwise never count.
        if (auto notice = call.when_abandoned([this, &call, &given] { count(call, given); })) [[unlikely]]
            given.admitted->with_extras().abandonment_notice = std::move(notice);
        return step::inward;
    }

    static void note_tried(call_context& call, const assignment& given)
    {
        call.is_first_time(given.endpoint.get());
    }

    [[gnu::noinline]] step refuse(call_context& call)
    {
        const bool is_empty = roster_.with_lineup(
            [](const lineup& current, random_bits&) { return current.members().empty(); });
        return is_empty ? call.reject(errc::no_endpoints)
                        : call.reject(detail::code_of<errc::circuit_open>(), roster_.next_trial(), &roster_);
    }

    void count(call_context& call, assignment& given)
    {
        if (given.admitted->part == admission::role::uncounted)
            return;
        replica& used = *given.endpoint;
        service_health health = used.end_attempt(call, used.gate().judge(call, *given.admitted), given.weight,
                                                 roster_.coarse_now());
        if (health == service_health::healthy)
            failures_in_a_row_.change_to(0);
        else if (health == service_health::failing && is_shared_failure(given))
            health = service_health::unknown;
        used.gate().count(call, *given.admitted, health);
        if (used.gate().machine().current().state() != given.listed_as) [[unlikely]]
            roster_.review();
    }

    /// Ejecting an endpoint for errors that the others have too would only overload the others.
    [[gnu::noinline]] bool is_shared_failure(const assignment& given)
    {
        const replica& used = *given.endpoint;
        failures_in_a_row_ = std::min(failures_in_a_row_ + 1, misses_of_outage);
        return failures_in_a_row_ < misses_of_outage && used.misses_in_a_row() < misses_of_outage &&
               roster_.with_lineup([&](const lineup& current, random_bits& random) {
                   const replica* const peer = current.peer_of(used, given.group, random);
                   return peer && used.record().errors_beyond(peer->record()) == 0;
               });
    }

    detail::roster roster_;
    detail::live<time_point> last_repeatable_ = time_point::min();
    detail::live<std::uint32_t> failures_in_a_row_; // of all the endpoints together
};

} // namespace

balancer::balancer(const executor_arg& executor, const endpoint_list& endpoints,
                   const balancer_options& options)
    : policy(std::make_shared<balancer_stage>(
          executor, checked_options(type_name, balancer_settings{options, endpoints})))
{
}

std::optional<balancer> balancer::find_among(const std::vector<std::shared_ptr<stage>>& stages)
{
    for (const std::shared_ptr<stage>& each : stages)
        if (dynamic_cast<const balancer_stage*>(each.get()))
            return balancer(each);
    return std::nullopt;
}

void balancer::set_endpoints(const endpoint_list& endpoints) const
{
    detail::check_endpoints(endpoints);
    only_stage<balancer_stage>().endpoints().set_endpoints(endpoints);
}

void balancer::update(const balancer_options& options) const
{
    only_stage<balancer_stage>().endpoints().update(checked_options(type_name, balancer_settings{options}));
}

} // namespace breakwater
