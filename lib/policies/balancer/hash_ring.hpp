#pragma once

#include "random_bits.hpp"

#include <breakwater/balancer.hpp>

#include <cstdint>
#include <string_view>
#include <vector>

namespace breakwater::detail {

/// Consistent hashing over the primary endpoints. Every process with the same list has the same ring, so
/// clients agree on where a key goes.
class hash_ring {
public:
    explicit hash_ring(const endpoint_list& endpoints);

    /// Numbers that depend only on `text`.
    static random_bits numbers_for(std::string_view text) noexcept;

    bool empty() const noexcept { return points_.empty(); }

    /// The first point at or after `hash`.
    std::size_t find(std::uint64_t hash) const noexcept;

    /// The place in the list of the endpoint that owns a point. Points past the last wrap round.
    std::size_t owner_of(std::size_t point) const noexcept { return points_[point % points_.size()].owner; }

private:
    struct point {
        std::uint32_t position;
        std::uint32_t owner;
    };

    std::vector<point> points_;
};

} // namespace breakwater::detail
