#pragma once

#include "member.hpp"
#include "orders.hpp"

#include <breakwater/context_handle.hpp>

#include <boost/asio/steady_timer.hpp>

#include <set>

namespace breakwater::detail {

/// The lengths of time that follow from a fleet's options.
struct fleet_timing {
    duration heartbeat;
    duration store_timeout;

    /// How long the store counts a member that it does not hear from.
    duration lifetime() const noexcept { return 4 * heartbeat; }

    /// How long a policy counts as having traffic after its last call.
    duration active_for() const noexcept { return 20 * heartbeat; }
};

/// One instance's conversation with the store: it runs its members' scripts, and listens for changes.
class store_session : public std::enable_shared_from_this<store_session> {
public:
    store_session(const asio::any_io_executor& executor, const fleet_options& options);

    // These may be called from any thread.
    const fleet_timing& timing() const noexcept { return timing_; }
    double quorum() const noexcept { return quorum_; }
    bool is_connected() const noexcept { return state_ == state::connected; }
    std::string new_member_id() { return id_ + '/' + std::to_string(++members_made_); }

    /// As the store last counted them, or else as the options assume.
    std::int64_t instances() const noexcept { return instances_; }
    std::int64_t assumed_instances() const noexcept { return assumed_instances_; }

    void open(const redis::config& store, const fleet_options& options);
    void close();
    void add(std::weak_ptr<member> joined);
    void wake(std::weak_ptr<member> due);
    void send_farewell(script_call call);
    static asio::awaitable<void> give(std::shared_ptr<store_session> self, std::string breaker,
                                      std::string kind);

    /// For members, on the strand.
    order_book& orders() noexcept { return orders_; }

private:
    enum class state : unsigned char { connecting, connected, lost };
    using members = std::vector<std::shared_ptr<member>>;

    /// The sockets and timers. A call on another context may keep the session for longer than its own
    /// context lasts, so only the session's coroutines own these.
    struct lines {
        script_runner scripts;
        store_client changes; // apart, because reading them blocks
        asio::steady_timer idle;
        asio::steady_timer retry_listening;
    };

    asio::awaitable<void> talk(lines& io);
    asio::awaitable<void> call_roll(lines& io);
    asio::awaitable<void> talk_for_members(lines& io);
    asio::awaitable<void> leave(lines& io);
    asio::awaitable<void> listen(lines& io);
    void end_idling();
    time_point next_due();
    void retire_idle_members();
    void make_due(const std::string& name);
    void lose(std::exception_ptr why, const std::string& text);
    members all_members();

    context_handle home_;
    std::string prefix_;
    std::string id_;
    fleet_timing timing_;
    double quorum_;
    std::int64_t assumed_instances_;
    std::atomic<std::int64_t> instances_;
    std::atomic<std::int64_t> members_made_ = 0;
    std::atomic<state> state_ = state::connecting;

    std::weak_ptr<lines> lines_;
    bool is_closed_ = false;
    std::exception_ptr lost_because_;
    std::string lost_text_;
    std::string store_created_;
    time_point next_roll_call_ = time_point::min();
    order_book orders_;

    std::multimap<std::string, std::weak_ptr<member>> members_;
    std::size_t prune_at_ = 0;
    std::set<std::weak_ptr<member>, std::owner_less<>> awake_;
    std::vector<script_call> farewells_;
};

} // namespace breakwater::detail
