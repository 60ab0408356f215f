#pragma once

#include "policies/common/fleet_link.hpp"
#include "script_runner.hpp"
#include "support/listener_list.hpp"

#include <atomic>
#include <optional>
#include <string>

namespace breakwater::detail {

class store_session;

/// A policy's side of the conversation with the store. The session calls it on its strand.
class member : public std::enable_shared_from_this<member> {
public:
    member(std::shared_ptr<fleet_link> link, store_session& session, std::string_view name);
    member(const member&) = delete;
    member& operator=(const member&) = delete;
    virtual ~member() = default;

    const std::string& name() const noexcept { return name_; }

    /// When it next has something to say. With `never`, it sleeps until `make_due`, and costs the store
    /// nothing.
    virtual time_point due() const noexcept = 0;

    /// What to run, unless its policy has gone.
    virtual std::optional<script_call> build_request() = 0;
    void handle(script_reply& reply);

    /// The store does not answer, or with `is_for_good`, the fleet has been closed.
    virtual void lose_store(bool is_for_good) = 0;

    /// The store answers again.
    virtual void regain_store() { make_due(); }

    /// Since when its policy has had no calls, if it keeps talking all the same; or else `never`.
    virtual time_point idle_since() const noexcept { return never; }

    /// Gives up its place in the store, until its policy next has a call. Empty if it has none.
    virtual std::optional<script_call> resign() { return std::nullopt; }

    /// From any thread.
    void make_due();

    /// Tells the policy's listeners if that is news. `why` is null when the store has been reached.
    void set_connection(const std::exception_ptr& why);

protected:
    virtual void handle_reply(script_reply& reply) = 0;

    /// Begins a request. `terms` are the options that every instance should agree on.
    script_call begin_request(script which, bool is_active, std::string terms);

    store_session& session() const noexcept { return session_; }
    bool is_due() const noexcept { return is_due_; }
    bool connected() const noexcept { return standing_ == standing::connected; }
    listener_list<event>& listeners() noexcept { return listeners_; }

private:
    enum class standing : unsigned char { unknown, connected, lost };

    void report(event_kind kind, const std::exception_ptr& detail = nullptr) const;
    void note_other_terms(const std::string& other);

    std::shared_ptr<fleet_link> link_; // keeps the session open
    store_session& session_;
    std::string name_;
    std::string id_; // its own, so that two policies of one name do not overwrite each other's claims
    std::string terms_;
    time_point last_disagreed_ = time_point::min();
    time_point report_disagreement_at_ = never;
    listener_list<event> listeners_;
    std::atomic<bool> is_due_ = false;
    std::atomic<standing> standing_ = standing::unknown;
    std::exception_ptr lost_because_;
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

} // namespace breakwater::detail
