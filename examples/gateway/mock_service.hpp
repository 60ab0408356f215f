#pragma once

#include "http_io.hpp"

#include <boost/asio/steady_timer.hpp>

#include <string>

namespace shop {

enum class fault { none, hang, error, refuse };

/// A real HTTP server that gives one JSON value, until it is told to break.
class mock_service {
public:
    mock_service(const asio::any_io_executor& executor, std::string body);

    void set(fault now);
    void stop() { set(fault::refuse); }

    const tcp::endpoint& address() const noexcept { return server_.address(); }
    int requests() const noexcept { return requests_; }

private:
    asio::awaitable<response> answer();

    std::string body_;
    fault fault_ = fault::none;
    int requests_ = 0;
    asio::steady_timer hang_; // never expires; cancelled when the fault changes
    server server_;
};

} // namespace shop
