#pragma once

#include "relay.hpp"
#include "support/valkey_server.hpp"

#include <breakwater/breakwater.hpp>
#include <breakwater/fleet.hpp>

#include <boost/asio/io_context.hpp>

#include <deque>

namespace asio = boost::asio;
namespace bw = breakwater;
using namespace std::chrono_literals;

/// One instance of a service. It has a breaker named "service" and a quota named "quota".
struct fleet_node {
    enum class service { idle, well, failing, hanging };

    fleet_node(asio::io_context& context, boost::redis::config store, const bw::fleet_options& options,
               bw::circuit_breaker_options breaker_options, bw::rate_limiter_options quota_options);

    bool is_closed() const { return breaker.state() == bw::circuit_state::closed; }
    bool has_said(std::string_view words) const;

    relay network;
    bw::fleet fleet;
    bw::circuit_breaker breaker;
    bw::rate_limiter quota;
    bw::registry registry;
    bw::pipeline<> observed;
    std::shared_ptr<std::string> log =
        std::make_shared<std::string>(); ///< Its fleet events and changes of state.

    // Its steady traffic.
    service calls = service::idle; ///< 100 a second through the breaker, unless it is idle.
    double demand = 0;             ///< Tokens a second.
    double owed = 0;

    int reached_service = 0;
    int admitted = 0;
    int limited = 0;
};

/// Instances in this process, with a real store and a network that can fail. Time passes only in `run_for`.
class local_fleet {
public:
    local_fleet();
    local_fleet(const local_fleet&) = delete;
    local_fleet& operator=(const local_fleet&) = delete;
    ~local_fleet();

    /// Each is made with the options as they are now.
    fleet_node& add(int how_many = 1);

    void run_for(bw::duration length);

    /// Whether `condition` came to hold in time.
    bool eventually(const std::function<bool()>& condition, bw::duration within = 10s);
    bool all_become(const std::function<bool(const fleet_node&)>& condition, bw::duration within = 10s);

    /// Throws what `work` throws.
    void finish(asio::awaitable<void> work);

    /// These start one call each.
    void call_service(fleet_node& from, fleet_node::service conduct);
    void call_service(fleet_node& from, const bw::circuit_breaker& breaker, fleet_node::service conduct);
    void take_token(fleet_node& from);

    /// Opens the node's own breaker, with five calls that fail.
    void trip(fleet_node& node);

    int sum(int fleet_node::* figure) const;

    /// The most tokens that the whole fleet has been given in any window of that length.
    std::ptrdiff_t most_admitted_in(bw::duration window) const;

    valkey_server store;
    boost::redis::config config;
    bw::fleet_options options;
    bw::circuit_breaker_options breaker_options{.open_for = 1s};
    bw::rate_limiter_options quota_options;
    std::vector<bw::time_point> admissions;
    asio::io_context context{1};
    std::deque<fleet_node> nodes;

private:
    asio::awaitable<void> make_traffic();
};
