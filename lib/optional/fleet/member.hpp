#pragma once

#include "policies/common/fleet_link.hpp"
#include "scripts.hpp"
#include "support/listener_list.hpp"

#include <atomic>
#include <istream>
#include <optional>
#include <string>
#include <vector>

namespace breakwater::detail {

class store_session;

struct script_call {
    script which;
    std::string name;
    std::vector<std::string> arguments;
};

/// A policy's side of the conversation with the store. The session calls it on its strand.
class member {
public:
    member(std::shared_ptr<fleet_link> link, store_session& session, std::string_view name)
        : link_(std::move(link)), session_(session), name_(name)
    {
    }

    member(const member&) = delete;
    member& operator=(const member&) = delete;
    virtual ~member() = default;

    const std::string& name() const noexcept { return name_; }

    /// When it next has something to say, apart from its heartbeat.
    virtual time_point due() const noexcept { return is_due_ ? time_point::min() : never; }

    /// What to run, unless its policy has gone.
    virtual std::optional<script_call> speak() = 0;

    /// The reply to that. It must read all that it needs before it acts, and do nothing if it cannot.
    virtual void hear(std::istream& reply) = 0;
    virtual void lose_store() = 0;

    /// From any thread.
    void make_due();

    /// Tells the policy's listeners if that is news.
    void set_connected(bool is_connected, const error_code& why);
    void report(event_kind kind, const error_code& why) const;

    // These are the session's.
    std::string instance; ///< Its own, so that two policies of one name do not overwrite each other's claims.
    time_point heartbeat_at = time_point::min();
    std::int64_t store_since = 0;

protected:
    store_session& session() const noexcept { return session_; }
    void clear_due() noexcept { is_due_ = false; }
    bool connected() const noexcept { return standing_ == standing::connected; }
    listener_list<event>& listeners() noexcept { return listeners_; }

private:
    enum class standing : unsigned char { unknown, connected, lost };

    std::shared_ptr<fleet_link> link_; // keeps the session open
    store_session& session_;
    std::string name_;
    listener_list<event> listeners_;
    std::atomic<bool> is_due_ = false;
    std::atomic<standing> standing_ = standing::unknown;
};

/// A member that is also what its policy holds.
template <class Part>
class member_as : public Part, public member {
public:
    using member::member;

    bool is_connected() const noexcept final { return connected(); }
    subscription subscribe(std::function<void(const event&)> listener) final
    {
        return listeners().add(std::move(listener));
    }
};

std::shared_ptr<breaker_peers> make_breaker_member(std::shared_ptr<fleet_link> link, store_session& session,
                                                   std::string_view name,
                                                   std::weak_ptr<circuit_holder> breaker);
std::shared_ptr<quota_peers> make_quota_member(std::shared_ptr<fleet_link> link, store_session& session,
                                               std::string_view name, std::weak_ptr<quota_holder> limiter);

/// An operator's order, "force" or "reset", for the breaker of that name.
script_call breaker_order(std::string name, std::string order);

} // namespace breakwater::detail
