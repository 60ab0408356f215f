#pragma once

#include "server.hpp"

#include <boost/asio/steady_timer.hpp>

#include <array>
#include <string>
#include <vector>

namespace shop {

enum class fault { none, hang, error, refuse };

/// A real HTTP server that gives one JSON value, until it is told to break.
class mock_service {
public:
    mock_service(const asio::any_io_executor& executor, std::string body);

    void set(fault now);

    std::string url() const { return server_.url(); }
    int requests() const noexcept { return requests_; }

private:
    asio::awaitable<response> answer();

    std::string body_;
    fault fault_ = fault::none;
    int requests_ = 0;
    asio::steady_timer hang_; // never expires; cancelled when the fault changes
    server server_;
};

/// The shop's services. The stock service has three replicas.
struct services {
    explicit services(const asio::any_io_executor& executor);

    /// The first `replicas` of the stock service get the fault, and the others are well.
    void set_stock(fault now, std::size_t replicas);
    std::vector<std::string> stock_urls() const;
    int stock_requests() const noexcept;
    void stop();

    mock_service price;
    mock_service reviews;
    std::array<mock_service, 3> stock;
};

} // namespace shop
