#pragma once

#include "server.hpp"

#include <breakwater/breakwater.hpp>
#include <breakwater/http_client.hpp>

#include <string>

namespace shop {

namespace bw = breakwater;

/// A part of the answer, a JSON value, that is marked as not fresh from its service.
response spare_part(const std::string& json);

/// The protection for one service. When all else fails it answers with `spare`, a JSON value.
bw::pipeline<response> protect(const asio::any_io_executor& executor, const std::string& name,
                               const std::string& spare);

/// Answers `GET /product/<id>` from three services at once.
struct gateway {
    asio::awaitable<response> answer(request question) const;

    bw::http::client price;
    bw::http::client stock;
    bw::http::client reviews;
};

} // namespace shop
