#include "local_fleet.hpp"

#include <breakwater/testing.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>

#include <algorithm>

namespace {

boost::redis::config through(const relay& network, boost::redis::config store)
{
    store.addr.port = network.port();
    return store;
}

template <class Options>
Options shared_as(Options options, std::string_view name, const bw::fleet& fleet)
{
    options.name = name;
    options.fleet = fleet;
    return options;
}

asio::awaitable<bw::error_code> serve(fleet_node& from, fleet_node::service conduct)
{
    ++from.reached_service;
    if (conduct == fleet_node::service::failing)
        co_return asio::error::connection_refused;
    co_await bw::testing::sleep(conduct == fleet_node::service::hanging ? 1h : 5ms);
    co_return bw::error_code();
}

} // namespace

fleet_node::fleet_node(asio::io_context& context, boost::redis::config store,
                       const bw::fleet_options& options, bw::circuit_breaker_options breaker_options,
                       bw::rate_limiter_options quota_options)
    : network(context.get_executor(), store.addr.port),
      fleet(context, through(network, store), options),
      breaker(context, shared_as(std::move(breaker_options), "service", fleet)),
      quota(context, shared_as(std::move(quota_options), "quota", fleet)),
      registry(context),
      observed(registry.add(
          bw::pipeline_builder{context, "p"}.circuit_breaker(breaker).rate_limiter(quota).build()))
{
    registry.on_event([log = log](const bw::event& happened) { *log += to_string(happened) + '\n'; });
}

bool fleet_node::has_said(std::string_view words) const
{
    return log->contains(words);
}

local_fleet::local_fleet()
{
    config.addr = {"127.0.0.1", store.port()};
    asio::co_spawn(context, make_traffic(), asio::detached);
}

local_fleet::~local_fleet() = default;

fleet_node& local_fleet::add(int how_many)
{
    for (int i = 0; i < how_many; ++i)
        nodes.emplace_back(context, config, options, breaker_options, quota_options);
    return nodes.back();
}

void local_fleet::run_for(bw::duration length)
{
    context.run_for(length);
}

bool local_fleet::eventually(const std::function<bool()>& condition, bw::duration within)
{
    for (const bw::time_point end = bw::clock_type::now() + within; bw::clock_type::now() < end; run_for(5ms))
        if (condition())
            return true;
    return false;
}

bool local_fleet::all_become(const std::function<bool(const fleet_node&)>& condition, bw::duration within)
{
    return eventually([&] { return std::ranges::all_of(nodes, condition); }, within);
}

void local_fleet::finish(asio::awaitable<void> work)
{
    std::optional<std::exception_ptr> ending;
    asio::co_spawn(context, std::move(work), [&](const std::exception_ptr& thrown) { ending = thrown; });
    while (!ending)
        context.run_one();
    if (*ending)
        std::rethrow_exception(*ending);
}

void local_fleet::call_service(fleet_node& from, fleet_node::service conduct)
{
    call_service(from, from.breaker, conduct);
}

void local_fleet::call_service(fleet_node& from, const bw::circuit_breaker& breaker,
                               fleet_node::service conduct)
{
    asio::co_spawn(context, breaker([&from, conduct] { return serve(from, conduct); }), asio::detached);
}

void local_fleet::take_token(fleet_node& from)
{
    const auto use = [this, &from]() -> asio::awaitable<bw::error_code> {
        admissions.push_back(bw::clock_type::now());
        ++from.admitted;
        co_return bw::error_code();
    };
    asio::co_spawn(context, from.quota(use),
                   [&from](const std::exception_ptr& /*never*/, const bw::error_code& refused) {
                       from.limited += refused ? 1 : 0;
                   });
}

void local_fleet::trip(fleet_node& node)
{
    for (int i = 0; i < 5; ++i)
        call_service(node, fleet_node::service::failing);
    eventually([&] { return !node.is_closed(); });
}

int local_fleet::sum(int fleet_node::* figure) const
{
    return std::ranges::fold_left(nodes, 0,
                                  [&](int total, const fleet_node& each) { return total + each.*figure; });
}

std::ptrdiff_t local_fleet::most_admitted_in(bw::duration window) const
{
    std::ptrdiff_t most = 0;
    for (auto first = admissions.begin(); first != admissions.end(); ++first)
        most = std::max(most, std::lower_bound(first, admissions.end(), *first + window) - first);
    return most;
}

asio::awaitable<void> local_fleet::make_traffic()
{
    constexpr auto step = 10ms;
    for (;;) {
        co_await bw::testing::sleep(step);
        for (fleet_node& each : nodes) {
            if (each.calls != fleet_node::service::idle)
                call_service(each, each.calls);
            for (each.owed += each.demand * step / 1s; each.owed >= 1; --each.owed)
                take_token(each);
        }
    }
}
