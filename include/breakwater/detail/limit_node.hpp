#pragma once

#include <breakwater/time.hpp>

#include <boost/asio/cancellation_type.hpp>

#include <cstdint>
#include <string_view>

namespace breakwater::detail {

struct execution;

/// What happens at a deadline.
struct limit_terms {
    std::string_view policy;
    boost::asio::cancellation_type cancellation = boost::asio::cancellation_type::terminal;
    duration grace{};         ///< From a gentler cancellation to the terminal one.
    bool is_per_call = false; ///< It is the caller's own deadline, and not a policy's.
};

/// One of the deadlines around a call. The chain goes on through the guarded calls around that call.
struct limit_node {
    enum class sent_signal : unsigned char { none, gentle, terminal };

    execution* owner; ///< The call that sends this limit's cancellations.
    const limit_terms* terms;
    limit_node* outer;
    const limit_node* tightest; ///< The one that ends first, of this and those around it.
    duration shortest_timeout;  ///< Of the same, leaving out per-call deadlines.
    time_point started;
    time_point deadline;
    std::uint32_t depth; ///< Of the stage that set it.
    sent_signal sent = sent_signal::none;
    time_point signalled_at = never; ///< When the first was sent.

    /// Set in a stand-in for a limit of an outer call. That call may be gone once work between the two is
    /// abandoned, so a stand-in has no owner or terms of its own until then.
    const limit_node* stands_for = nullptr;

    const limit_node& original() const noexcept
    {
        const limit_node* found = this;
        while (found->stands_for)
            found = found->stands_for;
        return *found;
    }
};

} // namespace breakwater::detail
