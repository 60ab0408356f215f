#pragma once

#include "../store_client.hpp"

#include <iosfwd>

namespace breakwater::detail {

/// Prints a fleet's breakers, quotas and instances. It changes nothing in the store.
asio::awaitable<void> list_fleet(store_client& store, std::string_view prefix, std::ostream& out);

} // namespace breakwater::detail
