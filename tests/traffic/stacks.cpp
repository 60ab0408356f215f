#include "stacks.hpp"

#include <breakwater/breakwater.hpp>

#include <array>

namespace traffic {
namespace {

using namespace std::chrono_literals;
using builder = bw::pipeline_builder<reply>;

/// What a user who knew the service would choose.
struct sizes {
    explicit sizes(const scenario& drawn)
        : permits(drawn.trouble == incident::overload ? drawn.overloaded_workers : 64),
          per_ten_seconds(std::llround(drawn.trouble == incident::overload
                                           ? 9 * drawn.overloaded_workers / drawn.mean_latency()
                                           : 20 * drawn.rate))
    {
        for (int i = 0; i < drawn.replicas; ++i)
            endpoints.push_back(std::to_string(i));
    }

    std::int64_t permits;
    std::int64_t per_ten_seconds;
    std::vector<std::string> endpoints;
};

void add(builder& to, layer which, const sizes& chosen, const bw::executor_arg& executor)
{
    constexpr int room = 1'000'000;
    switch (which) {
    case layer::fallback:
        to = to.fallback(reply{.is_fallback = true});
        break;
    case layer::cache:
        to = to.cache();
        break;
    case layer::total_timeout:
        to.timeout(5s);
        break;
    case layer::retry:
        to.retry();
        break;
    case layer::hedge:
        to.hedge();
        break;
    case layer::quantile_hedge:
        to.hedge({.quantile = 0.95});
        break;
    case layer::lone_breaker:
        to.circuit_breaker();
        break;
    case layer::standard_breaker:
        to.circuit_breaker(bw::standard_breaker_options());
        break;
    case layer::keyed_breaker:
        to.add(bw::keyed{[executor](std::string_view) {
            return bw::circuit_breaker{executor, bw::standard_breaker_options()};
        }});
        break;
    case layer::rate_limiter:
        to.rate_limiter({.limit = chosen.per_ten_seconds, .per = 10s, .burst = chosen.permits});
        break;
    case layer::queued_rate_limiter:
        to.rate_limiter(
            {.limit = chosen.per_ten_seconds, .per = 10s, .burst = chosen.permits, .max_wait = 3s});
        break;
    case layer::bulkhead:
        to.bulkhead({.max_concurrent = chosen.permits});
        break;
    case layer::queued_bulkhead:
        to.bulkhead({.max_concurrent = chosen.permits, .max_queued = 1000, .max_wait = 3s});
        break;
    case layer::adaptive_bulkhead:
        to.bulkhead({.max_concurrent = room, .adaptive = bw::adaptive_limit{}});
        break;
    case layer::queued_adaptive_bulkhead:
        to.bulkhead(
            {.max_concurrent = room, .max_queued = 100, .max_wait = 1s, .adaptive = bw::adaptive_limit{}});
        break;
    case layer::attempt_timeout:
        to.timeout(2s);
        break;
    case layer::abandoning_timeout:
        to.timeout(2s, {.abandon = true});
        break;
    case layer::standard_pipeline:
        to.add(bw::standard_pipeline(executor, "standard"));
        break;
    case layer::standard_timeout:
        to.timeout(bw::standard_pipeline_options().attempt_timeout);
        break;
    case layer::balancer:
        to.balancer(chosen.endpoints);
        break;
    case layer::load_shedder:
        to.load_shedder();
        break;
    }
}

bool is_among(layer which, std::initializer_list<layer> set)
{
    return std::ranges::find(set, which) != set.end();
}

} // namespace

stack draw_stack(chance& dice)
{
    using enum layer;
    const double form = dice.unit();
    if (form < 0.2)
        return {standard_pipeline};
    if (form < 0.55)
        return {static_cast<layer>(dice.unit() * static_cast<double>(standard_pipeline))};
    stack layers;
    const auto perhaps = [&](double probability, std::initializer_list<layer> choices) {
        if (dice.happens(probability))
            layers.push_back(dice.one_of(choices));
    };
    perhaps(0.3, {fallback, cache});
    perhaps(0.7, {total_timeout});
    perhaps(0.8, {retry, retry, hedge, quantile_hedge});
    perhaps(0.8, {standard_breaker, standard_breaker, keyed_breaker});
    perhaps(0.7,
            {queued_rate_limiter, bulkhead, queued_bulkhead, adaptive_bulkhead, queued_adaptive_bulkhead});
    perhaps(0.8, {attempt_timeout, attempt_timeout, abandoning_timeout});
    return layers;
}

bool add_balancer(stack& layers)
{
    std::ranges::replace(layers, layer::standard_breaker, layer::balancer);
    return contains(layers, layer::balancer);
}

bw::pipeline<reply> build(const stack& layers, const scenario& drawn, const bw::executor_arg& executor)
{
    builder whole(executor);
    for (const layer each : layers)
        add(whole, each, sizes(drawn), executor);
    return whole.build();
}

bool is_chosen_limit(layer which)
{
    using enum layer;
    return is_among(which, {total_timeout, lone_breaker, rate_limiter, queued_rate_limiter, bulkhead,
                            queued_bulkhead, attempt_timeout, abandoning_timeout, standard_timeout});
}

bool has_breaker(layer which)
{
    using enum layer;
    return is_among(which, {lone_breaker, standard_breaker, keyed_breaker, standard_pipeline, balancer});
}

bool has_timeout(layer which)
{
    using enum layer;
    return is_among(which, {total_timeout, attempt_timeout, abandoning_timeout, standard_pipeline});
}

bool has_queue(layer which)
{
    using enum layer;
    return is_among(which, {queued_rate_limiter, queued_bulkhead, queued_adaptive_bulkhead});
}

bool adapts(layer which)
{
    return is_among(which, {layer::adaptive_bulkhead, layer::queued_adaptive_bulkhead});
}

std::string to_string(const stack& layers)
{
    constexpr std::array names{"fallback",
                               "cache",
                               "total timeout",
                               "retry",
                               "hedge",
                               "quantile hedge",
                               "lone breaker",
                               "standard breaker",
                               "keyed breaker",
                               "rate limiter",
                               "queued rate limiter",
                               "bulkhead",
                               "queued bulkhead",
                               "adaptive bulkhead",
                               "queued adaptive bulkhead",
                               "attempt timeout",
                               "abandoning timeout",
                               "standard pipeline",
                               "standard timeout",
                               "balancer",
                               "load shedder"};
    std::string text;
    for (const layer each : layers)
        text.append(text.empty() ? "" : " > ").append(names.at(static_cast<std::size_t>(each)));
    return text.empty() ? "no policy" : text;
}

} // namespace traffic
