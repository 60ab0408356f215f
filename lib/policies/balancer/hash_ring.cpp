#include "hash_ring.hpp"

#include <boost/crc.hpp>

#include <algorithm>

namespace breakwater::detail {

hash_ring::hash_ring(const endpoint_list& endpoints)
{
    constexpr std::int64_t most_points = 1 << 18;
    constexpr std::int64_t points_for_one = 256;

    std::int64_t total = 0;
    for (const endpoint& each : endpoints)
        total += each.group == endpoint_group::primary ? each.weight.get() * points_for_one : 0;
    // A power of two, so that it seldom changes with the list.
    std::int64_t thinning = 1;
    while (total / thinning > most_points)
        thinning *= 2;

    for (std::uint32_t owner = 0; owner < endpoints.size(); ++owner) {
        if (endpoints[owner].group != endpoint_group::primary)
            continue;
        random_bits positions = numbers_for(endpoints[owner].name);
        for (auto left = std::max<std::int64_t>(endpoints[owner].weight.get() * points_for_one / thinning, 1);
             left > 0; --left)
            points_.push_back({static_cast<std::uint32_t>(positions() >> 32U), owner});
    }
    std::ranges::sort(points_, [&](point left, point right) {
        return left.position != right.position ? left.position < right.position
                                               : endpoints[left.owner].name < endpoints[right.owner].name;
    });
}

random_bits hash_ring::numbers_for(std::string_view text) noexcept
{
    boost::crc_32_type checksum;
    checksum.process_bytes(text.data(), text.size());
    return random_bits(checksum.checksum());
}

std::size_t hash_ring::find(std::uint64_t hash) const noexcept
{
    return static_cast<std::size_t>(std::ranges::lower_bound(points_, hash >> 32U, {}, &point::position) -
                                    points_.begin());
}

} // namespace breakwater::detail
