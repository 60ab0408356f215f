#include "random_stack.hpp"

#include "breaker_model.hpp"
#include "spy.hpp"

#include <breakwater/service_judge.hpp>

#include <array>
#include <memory>

namespace simulation {
namespace {

std::optional<bool> has_succeeded(bw::service_health health)
{
    return health == bw::service_health::unknown ? std::nullopt
                                                 : std::optional(health == bw::service_health::healthy);
}

asio::awaitable<reply> spare_after(bw::duration delay)
{
    co_await bw::testing::sleep(delay);
    co_return spare_value;
}

} // namespace

random_stack::random_stack(const asio::any_io_executor& executor, const bw::testing::virtual_time& time,
                           dice& chance, verdict& checks)
    : executor_(executor), time_(time), chance_(chance), checks_(checks)
{
    constexpr std::array kinds{&random_stack::add_timeout,
                               &random_stack::add_timeout,
                               &random_stack::add_retry,
                               &random_stack::add_breaker,
                               &random_stack::add_breaker,
                               &random_stack::add_bulkhead,
                               &random_stack::add_fallback,
                               &random_stack::add_abandoning_timeout,
                               &random_stack::add_rate_limiter,
                               &random_stack::add_hedge,
                               &random_stack::add_cache,
                               &random_stack::add_chaos,
                               &random_stack::add_keyed,
                               &random_stack::add_rate_breaker,
                               &random_stack::add_adaptive_bulkhead,
                               &random_stack::add_balancer,
                               &random_stack::add_load_shedder};
    // Half the stacks keep to the first five policies, whose rules are the strictest.
    const int last_kind = chance.one_in(2) ? 6 : kinds.size() - 1;
    for (int layers = chance.between(1, 3); layers > 0; --layers) {
        builder stack(executor);
        description_ += "[";
        shortest_timeout_ = 8;
        for (int policies = chance.between(1, 4); policies > 0; --policies)
            (this->*kinds.at(static_cast<std::size_t>(chance.between(0, last_kind))))(stack);
        layers_.push_back({stack.build(), chance.one_in(4)});
        description_ += layers_.back().gathers ? " ] gather " : " ] ";
    }
}

void random_stack::run(const check_list& list)
{
    for (const auto& check : list)
        check();
}

asio::awaitable<reply> random_stack::guard_from(std::size_t depth, service_call call,
                                                bw::call_options options) const
{
    const layer& here = layers_[depth];
    if (depth + 1 == layers_.size())
        return here.policies(call, options);
    const auto inner = [this, depth, call, key = options.key, gathers = here.gathers] {
        return gathers ? gathered(depth + 1, call, {.key = key}) : guard_from(depth + 1, call, {.key = key});
    };
    return here.policies(inner, options);
}

asio::awaitable<reply> random_stack::gathered(std::size_t depth, service_call call,
                                              bw::call_options options) const
{
    auto all = bw::gather(guard_from(depth, call, options));
    const auto outcomes = co_await std::move(all);
    const bw::outcome<reply>& only = std::get<0>(outcomes);
    co_return only ? only.value() : reply(only.error());
}

void random_stack::add_timeout(builder& stack)
{
    description_ += " timeout";
    shortest_timeout_ = chance_.between(1, shortest_timeout_);
    const bw::duration limit = shortest_timeout_ * tick;
    const auto type =
        chance_.one_in(4) ? asio::cancellation_type::partial : asio::cancellation_type::terminal;
    stack.timeout(limit, {.cancellation = type, .grace = chance_.ticks(1, 3)});
}

void random_stack::add_retry(builder& stack)
{
    description_ += " retry";
    stack.retry(
        {.max_attempts = chance_.between(2, 4), .backoff = bw::constant_backoff{chance_.ticks(0, 3)}});
}

void random_stack::add_breaker(builder& stack)
{
    // The spy would hear of an abandoned call only when it ends, and the breaker hears at once.
    if (takes_.abandons) {
        add_rate_breaker(stack);
        return;
    }
    description_ += " breaker";
    const breaker_model::settings chosen{chance_.between(1, 3), chance_.ticks(1, 6), chance_.between(1, 3),
                                         chance_.ticks(2, 9)};
    const bw::circuit_breaker breaker{executor_,
                                      {.trip = bw::consecutive_failures{chosen.failures},
                                       .open_for = chosen.open_for,
                                       .trial_calls = chosen.trials,
                                       .trial_lease = chosen.lease,
                                       .wait_for_verdict = chance_.one_in(2),
                                       .max_waiting = chance_.between(1, 4)}};
    const auto model = std::make_shared<breaker_model>(chosen);
    stack.circuit_breaker(breaker).add(
        std::make_shared<spy>([this, model, judge = std::make_shared<bw::service_judge>()]() -> on_exit {
            return
                [this, model, judge, admitted = model->admit(time_.now(), checks_)](bw::call_context* call) {
                    if (call)
                        model->finish(admitted, has_succeeded(judge->judge(*call)), time_.now());
                    else
                        model->abandon(admitted);
                };
        }));
    at_rest_.emplace_back([this, breaker, model] {
        checks_.require(breaker.state() == model->state(time_.now()), "the breaker agrees with the model");
    });
    when_recovered_.emplace_back([this, breaker] {
        checks_.require(breaker.state() == bw::circuit_state::closed, "every trial slot comes back");
    });
    longest_refusal_ = std::max(longest_refusal_, chosen.open_for);
}

void random_stack::add_bulkhead(builder& stack)
{
    description_ += " bulkhead";
    const int permits = chance_.between(1, 3);
    const int places = chance_.between(0, 4);
    const bw::duration max_wait = chance_.one_in(2) ? chance_.ticks(1, 4) : bw::forever;
    const bw::bulkhead seats{executor_,
                             {.max_concurrent = permits, .max_queued = places, .max_wait = max_wait}};
    const auto inside = std::make_shared<int>(0);
    stack.bulkhead(seats).add(std::make_shared<spy>([this, inside, permits]() -> on_exit {
        checks_.require(++*inside <= permits, "no more calls than permits");
        return [inside](const bw::call_context* /*any*/) { --*inside; };
    }));
    at_rest_.emplace_back([=, this] {
        checks_.require(seats.running() == *inside || (takes_.abandons && seats.running() > *inside),
                        "a permit is held exactly while its call runs");
        checks_.require(seats.queued() <= places, "the queue is bounded");
        checks_.require(seats.queued() == 0 || seats.running() == permits,
                        "nobody waits while a permit is free");
    });
    when_idle_.emplace_back(
        [this, seats] { checks_.require(seats.running() + seats.queued() == 0, "every permit comes back"); });
}

void random_stack::add_fallback(builder& stack)
{
    description_ += " fallback";
    const bw::fallback_options unless_thrown{
        .when = [](const bw::failure& failure) { return !failure.exception; }};
    if (chance_.one_in(2))
        stack = stack.fallback(reply(spare_value), unless_thrown);
    else
        stack = stack.fallback([delay = chance_.ticks(0, 2)] { return spare_after(delay); }, unless_thrown);
}

void random_stack::add_abandoning_timeout(builder& stack)
{
    description_ += " abandon";
    takes_.abandons = true;
    shortest_timeout_ = chance_.between(1, shortest_timeout_);
    stack.timeout(shortest_timeout_ * tick, {.abandon = true});
}

void random_stack::add_rate_limiter(builder& stack)
{
    description_ += " rate_limiter";
    const int burst = chance_.between(1, 3);
    const bw::duration interval = chance_.ticks(1, 2);
    const bw::rate_limiter pace{
        executor_,
        {.limit = 1, .per = interval, .burst = burst, .max_wait = chance_.ticks(0, 6), .max_queued = 3}};
    stack.rate_limiter(pace).add(
        std::make_shared<spy>([=, this, passed = std::vector<bw::time_point>()]() mutable -> on_exit {
            passed.push_back(time_.now());
            for (std::size_t i = 0; i < passed.size(); ++i)
                checks_.require(static_cast<std::int64_t>(passed.size() - i) <=
                                    burst + ((passed.back() - passed[i]) / interval),
                                "no span of time has more calls than the rate and the burst");
            return {};
        }));
    when_idle_.emplace_back([this, pace] {
        checks_.require(pace.describe().stages[0].queued == 0, "every place in the queue comes back");
    });
    longest_refusal_ = std::max(longest_refusal_, interval);
}

void random_stack::add_hedge(builder& stack)
{
    description_ += " hedge";
    takes_.hedges = true;
    stack.hedge({.after = chance_.ticks(1, 3), .max_attempts = chance_.between(2, 3)});
}

void random_stack::add_cache(builder& stack)
{
    description_ += " cache";
    takes_.caches = true;
    const bw::cache<reply> values{executor_,
                                  {.max_entries = 2,
                                   .fresh_for = chance_.ticks(0, 2),
                                   .stale_for = chance_.ticks(0, 9),
                                   .max_waiting = 3}};
    stack = stack.cache(values);
    at_rest_.emplace_back(
        [this, values] { checks_.require(values.describe().stages[0].in_use <= 2, "the cache is bounded"); });
    longest_refusal_ = std::max(longest_refusal_, 11 * tick);
}

void random_stack::add_chaos(builder& stack)
{
    description_ += " chaos";
    const bw::chaos faults{
        executor_, {.enabled = true, .fault_rate = 0.2, .delay_rate = 0.3, .delay = chance_.ticks(1, 4)}};
    stack.chaos(faults);
    to_heal_.emplace_back([faults] { faults.enable(false); });
}

void random_stack::add_keyed(builder& stack)
{
    description_ += " keyed";
    const bw::keyed breakers{
        [this](std::string_view) {
            return bw::circuit_breaker{
                executor_, {.trip = bw::consecutive_failures{2}, .open_for = 3 * tick, .trial_calls = 1}};
        },
        {.max_keys = 2}};
    stack.add(breakers);
    at_rest_.emplace_back(
        [this, breakers] { checks_.require(breakers.all().size() <= 2, "the keys are bounded"); });
    longest_refusal_ = std::max(longest_refusal_, 3 * tick);
}

void random_stack::add_rate_breaker(builder& stack)
{
    description_ += " rate_breaker";
    const bw::circuit_breaker breaker{
        executor_,
        {.trip = bw::failure_rate{.window = 10 * tick, .minimum_calls = 3} |
                 bw::failure_share{.minimum_failures = 2, .max_age = 10 * tick} |
                 bw::slow_call_rate{.slower_than = 3 * tick, .window = 10 * tick, .minimum_calls = 2},
         .open_for = 2 * tick,
         .trial_calls = 1,
         .growth = bw::open_growth{.max = 8 * tick, .jitter = 0},
         .ramp_up = chance_.ticks(0, 4)}};
    stack.circuit_breaker(breaker).add(std::make_shared<spy>([this, breaker]() -> on_exit {
        checks_.require(breaker.state() != bw::circuit_state::open, "no call gets through an open breaker");
        return {};
    }));
    longest_refusal_ = std::max(longest_refusal_, 10 * tick);
}

void random_stack::add_adaptive_bulkhead(builder& stack)
{
    description_ += " adaptive";
    const bw::bulkhead seats{
        executor_, {.max_concurrent = 4, .max_queued = 2, .adaptive = bw::adaptive_limit{.initial = 2}}};
    stack.bulkhead(seats);
    at_rest_.emplace_back(
        [this, seats] { checks_.require(seats.running() <= 4, "no more calls than permits"); });
    when_idle_.emplace_back(
        [this, seats] { checks_.require(seats.running() + seats.queued() == 0, "every permit comes back"); });
}

void random_stack::add_load_shedder(builder& stack)
{
    description_ += " shedder";
    const bw::load_shedder door{executor_};
    stack.load_shedder(door);
    at_rest_.emplace_back([this, door] {
        checks_.require(!door.describe().stages[0].sheds_up_to, "a loop that keeps up sheds nothing");
    });
}

void random_stack::add_balancer(builder& stack)
{
    description_ += " balancer";
    const bw::endpoint_list all{"a", {"b", 2}, "c", {"d", 1, bw::endpoint_group::backup}};
    const bw::balancer replicas{executor_,
                                all,
                                {.affinity = chance_.one_in(2),
                                 .slow_start = chance_.ticks(0, 4),
                                 .trip = {.minimum_failures = 1, .max_age = 4 * tick},
                                 .open_for = 2 * tick,
                                 .longest_open_for = 8 * tick,
                                 .trial_calls = chance_.between(1, 3)}};
    const auto inside = std::make_shared<std::int64_t>(0);
    stack.balancer(replicas).add(std::make_shared<spy>([inside]() -> on_exit {
        ++*inside;
        return [inside](const bw::call_context* /*any*/) { --*inside; };
    }));
    const auto in_flight = [replicas] {
        std::int64_t sum = 0;
        const bw::description now = replicas.describe();
        for (const bw::endpoint_info& each : now.stages[0].endpoints.value().sickest)
            sum += each.in_flight;
        return sum;
    };
    to_stir_.emplace_back([this, replicas, all] {
        if (chance_.one_in(6))
            replicas.set_endpoints({all.begin() + chance_.between(0, 4), all.end()});
    });
    to_heal_.emplace_back([replicas, all] { replicas.set_endpoints(all); });
    at_rest_.emplace_back([=, this] {
        checks_.require(in_flight() <= *inside || takes_.abandons,
                        "an endpoint counts only the attempts that it has");
    });
    when_idle_.emplace_back([=, this] { checks_.require(in_flight() == 0, "every endpoint is idle again"); });
    longest_refusal_ = std::max(longest_refusal_, 8 * tick);
}

} // namespace simulation
