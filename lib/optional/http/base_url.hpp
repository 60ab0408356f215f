#pragma once

#include <breakwater/balancer.hpp>

#include <boost/asio/ip/address.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace breakwater::detail {

/// One of a client's URLs, taken apart.
struct base_url {
    /// `index` is its place in the list. Throws `std::invalid_argument`, which never quotes the URL.
    base_url(const endpoint& given, std::size_t index);

    std::string name; ///< Without its credentials, so it may be shown.
    count weight;
    endpoint_group group;
    bool uses_tls;
    std::string host;
    std::optional<asio::ip::address> literal; ///< Unless the host is a name.
    std::uint16_t port;
    std::string host_header;
    std::string path; ///< What goes before each target.
    std::string authorization;
};

} // namespace breakwater::detail
