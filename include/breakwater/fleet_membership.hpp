#pragma once

#include <memory>

namespace breakwater {

namespace detail {
class fleet_link;
}

/// The `fleet` option of a breaker or rate limiter: none, or a `breakwater::fleet`.
struct fleet_membership {
    std::shared_ptr<detail::fleet_link> link = {};
};

} // namespace breakwater
