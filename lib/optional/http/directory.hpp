#pragma once

#include "destination.hpp"
#include "name_lookups.hpp"

#include <breakwater/stage.hpp>

#include <map>

namespace breakwater::detail {

/// A client's URLs and their present addresses, which it gives to balancers as their endpoints.
///
/// It has no timer: calls keep it fresh. As a stage, it holds a call until some address is known.
class directory final : public stage {
public:
    directory(const endpoint_list& urls, const http::client_options& options, connection_rules rules);

    /// Takes in the answers that have come, and starts the lookups that are due. It seldom has anything to
    /// do.
    void refresh()
    {
        if (lookups_->has_answers() || rules_.home->coarse_now() >= next_lookup_.get()) [[unlikely]]
            update();
    }

    /// An address could not be reached, so the names may have moved.
    void refresh_soon();

    /// From now on, these balancers have the addresses as their endpoints.
    void supply(std::vector<balancer> balancers);

    /// Null if `endpoint` is not one of the present addresses.
    std::shared_ptr<destination> find(std::string_view endpoint) const;

    step enter(call_context& call) override;
    step resume(call_context& call) override { return enter(call); }

private:
    struct entry {
        base_url url;
        std::vector<asio::ip::address> addresses = {}; ///< The last good answer.
        time_point answered_at = time_point::min();
        time_point due_at = time_point::min(); ///< `never` for an address, or while a lookup runs.
        bool is_being_looked_up = false;
    };

    using table = std::map<std::string, std::shared_ptr<destination>, std::less<>>;

    void update();
    bool take_answers(time_point now);
    void start_lookups(time_point now);
    bool awaits_primary() const;
    void publish();

    connection_rules rules_;
    duration refresh_after_;
    time_point grace_ends_; // until then, calls wait for the first answer about every name
    std::shared_ptr<name_lookups> lookups_;
    live<time_point> next_lookup_ = time_point::min();
    live<bool> has_addresses_;
    replaceable<table> destinations_;

    std::mutex mutex_;
    std::vector<entry> entries_;
    std::vector<balancer> balancers_;
    error_code last_error_;
};

} // namespace breakwater::detail
