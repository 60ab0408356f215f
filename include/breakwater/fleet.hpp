#pragma once

// An optional library: breakwater-fleet. It needs Boost 1.84 or later.

#include <breakwater/fleet_membership.hpp>
#include <breakwater/options.hpp>
#include <breakwater/time.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/redis/config.hpp>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace breakwater {

/// For a store that Sentinel watches. The address in the `boost::redis::config` is then not used.
struct sentinel_options {
    std::vector<boost::redis::address> addresses = {};
    std::string master_name = {};

    /// The Sentinels' own, if they need any. They are reached by TLS if the store is.
    std::string username = {};
    std::string password = {};
};

struct fleet_options {
    /// Begins every key. Instances with the same prefix are one fleet. Default: "breakwater".
    std::string_view prefix = "breakwater";

    /// All open when more than this share of the instances with recent traffic, and at least two, have
    /// tripped. Default: 0.5.
    double quorum = 0.5;

    /// How often it tells the store that it is alive. After four missed, its vote and its trial slots are
    /// gone. Default: 500 ms.
    time_span heartbeat = std::chrono::milliseconds(500);

    /// How long the store may take to answer before it counts as lost. Default: 250 ms.
    time_span store_timeout = std::chrono::milliseconds(250);

    /// Until it has first heard from the store, it takes this part of a quota: one in so many. Default: 10.
    count assumed_instances = 10;

    /// Makes the TLS context of each connection. Default: one that verifies the server's certificate, against
    /// the system's authorities and the host's name.
    std::function<asio::ssl::context()> tls = {};

    /// Instances of different groups, such as zones, trip apart. Quotas and orders are shared by all.
    /// Default: none.
    std::string_view group = {};

    /// What `breakwater-fleet` calls this instance. Default: the host's name.
    std::string_view instance = {};

    /// Default: there are no Sentinels.
    sentinel_options sentinel = {};
};

/// This instance's connection to the others, through Redis or Valkey. Pass it as a policy's `fleet` option;
/// policies of the same `name` are then shared. A cheap handle that any thread may use.
///
/// It keeps `run()` from returning until it is closed, or it and its policies have gone.
class fleet {
public:
    /// Returns at once, and connects in the background.
    fleet(const executor_arg& executor, const boost::redis::config& store, const fleet_options& options = {});

    operator fleet_membership() const noexcept { return {link_}; }

    /// Whether the store answered the last time that it was asked.
    bool is_connected() const noexcept;

    /// Holds the breaker of that name open in every instance, or closes it in all and lifts that. The newest
    /// order holds, even through a loss of the store.
    /// Throws `boost::system::system_error` if the store does not confirm it in time, or on cancellation.
    asio::awaitable<void> force_open(std::string breaker) const;
    asio::awaitable<void> reset(std::string breaker) const;

    /// Leaves the fleet, and hands back this instance's part of each quota. Its policies carry on alone.
    void close() const;

private:
    std::shared_ptr<detail::fleet_link> link_;
};

} // namespace breakwater
