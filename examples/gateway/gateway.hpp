#pragma once

#include "http_io.hpp"

#include <breakwater/breakwater.hpp>
#include <breakwater/http.hpp>

#include <functional>
#include <string>

namespace shop {

namespace bw = breakwater;

/// A service that the gateway calls, and what stands between them.
struct upstream {
    std::function<asio::awaitable<response>(std::string target)> get;
    bw::pipeline<response> guard;
};

/// Trips after 5 failures, and sends 2 trials each second until they succeed.
inline const bw::circuit_breaker_options breaker_options{
    .trip = bw::consecutive_failures{5}, .open_for = std::chrono::seconds(1), .trial_calls = 2};

/// A part of the answer, a JSON value, that is marked as not fresh from its service.
response spare_part(const std::string& json);

/// The protection for one service. When all else fails it answers with `spare`, a JSON value.
bw::pipeline<response> protect(const asio::any_io_executor& executor, const std::string& name,
                               const bw::circuit_breaker& breaker, const std::string& spare);

/// Answers `GET /product/<id>` from three services at once.
struct gateway {
    asio::awaitable<response> answer(request question) const;

    upstream price;
    upstream stock;
    upstream reviews;
};

} // namespace shop
