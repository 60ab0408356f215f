#pragma once

#include "server.hpp"

#include <breakwater/http_client.hpp>

#include <chrono>
#include <vector>

namespace shop {

/// What clients met over some time.
struct tally {
    int answered = 0; ///< In full or degraded.
    int degraded = 0;
    int failed = 0; ///< An error, or no answer within the client's patience.
    std::vector<std::chrono::steady_clock::duration> latencies;

    void add(const tally& more);
    double p99_ms() const;
};

/// Clients who come at a steady rate, however slow the answers, and each wait for one second.
class traffic {
public:
    static constexpr int per_second = 50;

    traffic(const asio::any_io_executor& executor, const std::string& gateway_url);

    /// Sends requests until `stop`.
    asio::awaitable<void> run();
    void stop() noexcept { is_stopped_ = true; }

    int in_flight() const noexcept { return in_flight_; }

    /// What has ended since the last call.
    tally take() { return std::exchange(recent_, {}); }

private:
    asio::awaitable<void> visit(int product);

    breakwater::http::client gateway_;
    tally recent_;
    int in_flight_ = 0;
    bool is_stopped_ = false;
};

} // namespace shop
