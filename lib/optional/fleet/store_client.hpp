#pragma once

#include "store_route.hpp"

#include <breakwater/timeout.hpp>

#include <memory>

namespace breakwater::detail {

/// Talks to the store's primary, wherever that is now. After any error it connects afresh, and so looks the
/// name up again, asks the Sentinels again or follows a Cluster's redirection. Use it on a strand, for one
/// thing at a time.
class store_client {
public:
    store_client(const asio::any_io_executor& strand, store_route route);

    /// Throws the real reason if it fails. The reply may take `more` than the usual time.
    asio::awaitable<std::vector<store_reply>> exchange(const redis::request& request, duration more = {});

    /// With the nodes of a Cluster that it has learnt of.
    const store_route& route() const noexcept { return route_; }

    bool is_connected() const noexcept { return connection_ != nullptr; }

    /// Ends what is running, with an error.
    void disconnect() noexcept;

private:
    asio::awaitable<void> connect_to_any();
    asio::awaitable<void> connect();
    asio::awaitable<redis::address> ask_sentinel();
    asio::awaitable<std::vector<store_reply>> open(const server_group& group, redis::address server);
    asio::awaitable<void> learn_cluster_nodes();
    asio::awaitable<std::vector<store_reply>> exchange_within(const redis::request& request, duration limit);
    bool note_redirection(std::string_view error);

    asio::any_io_executor strand_;
    store_route route_;
    timeout limit_;
    std::shared_ptr<store_connection> connection_;
    std::string host_; // of that connection
    std::optional<redis::address> redirected_to_;
    std::size_t failures_ = 0; // chooses among addresses, so that each has its turn
};

} // namespace breakwater::detail
