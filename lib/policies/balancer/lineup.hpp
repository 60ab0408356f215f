#pragma once

#include "hash_ring.hpp"
#include "replica.hpp"

#include <boost/random/discrete_distribution.hpp>

#include <array>
#include <optional>
#include <vector>

namespace breakwater::detail {

/// A replica's place in a lineup.
struct member {
    replica* held;
    float weight;
    endpoint_group group;
    circuit_state state; ///< When the lineup was made.
};

/// What an attempt asks of a lineup.
struct pick_request {
    call_context& call;
    time_point now;
    bool may_probe;         ///< It suits an endpoint that may be sick, even though there are better ones.
    bool may_take_trial;    ///< It has not been refused a trial slot.
    bool may_return = true; ///< It may go to an endpoint that its call has tried, if there is no other.
};

struct pick {
    const member* chosen = nullptr;
    bool is_probe = false;
};

/// The endpoints and their breakers' states at one moment, arranged so that picking takes constant time. It
/// never changes, and is replaced when a state does.
class lineup {
public:
    lineup(std::vector<member> members, std::shared_ptr<const hash_ring> ring, duration slow_start);
    lineup(const lineup&) = delete;
    lineup& operator=(const lineup&) = delete;
    ~lineup() = default;

    const std::vector<member>& members() const noexcept { return members_; }

    /// `chosen` is null if no endpoint can take the attempt.
    pick choose(const pick_request& request, random_bits& random) const;

    /// Another endpoint of the group, in any state; null if there is none.
    const replica* peer_of(const replica& one, endpoint_group group, random_bits& random) const noexcept;

private:
    struct group {
        std::vector<const member*> all;
        std::vector<const member*> serving;
        std::optional<boost::random::discrete_distribution<std::uint32_t>> by_weight; // unless they are equal
    };

    enum class tried_endpoints : bool { skip, allow };

    pick choose_among(const group& from, tried_endpoints tried, const pick_request& request,
                      random_bits& random) const;
    pick better_of(const member& first, const member& second, const pick_request& request,
                   random_bits& random) const;
    pick choose_by_key(const pick_request& request, random_bits& random) const;

    std::vector<member> members_;
    std::array<group, 2> groups_; // by `endpoint_group`
    std::vector<const member*> on_trial_;
    std::shared_ptr<const hash_ring> ring_; // null without affinity
    duration slow_start_;
};

} // namespace breakwater::detail
