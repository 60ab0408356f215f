#pragma once

#include <breakwater/call_context.hpp>
#include <breakwater/detail/limit_node.hpp>

#include <algorithm>

namespace breakwater {

/// A deadline on everything inside a stage, for as long as the stage keeps this as its local.
class time_limit {
public:
    /// What happens at the deadline: the `policy` to name, the `cancellation` to send, and the `grace` after
    /// which a gentle cancellation is followed by a terminal one.
    using terms = detail::limit_terms;

    /// The terms of `call_options::deadline`.
    static const terms per_call;

    static constexpr bool ends_with_call = true;

    /// `how` must outlive the limit.
    time_limit(call_context& call, time_point deadline, const terms& how)
        : node_{&detail::execution::of(call),           &how, nullptr, &node_, forever, call.now(), deadline,
                detail::execution::of(call).fsm.depth()}
    {
        if (!how.is_per_call && deadline != never)
            node_.shortest_timeout = deadline - node_.started;
        node_.outer = std::exchange(node_.owner->limit, &node_);
        if (const detail::limit_node* outer = node_.outer) {
            node_.shortest_timeout = std::min(node_.shortest_timeout, outer->shortest_timeout);
            node_.tightest = outer->tightest->deadline <= deadline ? outer->tightest : &node_;
        }
    }

    time_limit(const time_limit&) = delete;
    time_limit& operator=(const time_limit&) = delete;

    ~time_limit()
    {
        if (node_.owner)
            node_.owner->limit = node_.outer;
    }

    time_point deadline() const noexcept { return node_.deadline; }

private:
    detail::limit_node node_;
};

} // namespace breakwater
