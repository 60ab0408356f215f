#pragma once

#include "script_runner.hpp"

#include <map>

namespace breakwater::detail {

/// An operator's word on one breaker.
struct order {
    std::string kind = "none"; ///< Or "force", or "reset".
    std::int64_t at = 0;       ///< Milliseconds on the store's clock.

    static order read(script_reply& reply) { return {reply.text(), reply.integer()}; }
};

/// The newest order that this instance has heard of for each breaker, so that it can bring back those that
/// the store loses.
class order_book {
public:
    order find(const std::string& breaker) const;

    /// True if it is newer than the one that was known.
    bool note(const std::string& breaker, const order& heard);

    /// Adds the revision that it knows, and the orders that the store lacks.
    void add_to(script_call& roll_call) const;

    /// Reads the rest of a roll call's reply. Gives the breakers that have new orders.
    std::vector<std::string> read(script_reply& reply);

    bool has_orders_to_restore() const noexcept { return !to_restore_.empty(); }

private:
    std::map<std::string, order> orders_;
    std::string revision_;
    std::vector<std::string> to_restore_;
};

/// Gives a new order, "force" or "reset", over a connection of its own. Throws unless the store confirms it.
asio::awaitable<order> give_order(store_route route, std::string prefix, std::string breaker,
                                  std::string kind);

} // namespace breakwater::detail
