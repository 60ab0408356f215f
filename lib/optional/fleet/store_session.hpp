#pragma once

#include "member.hpp"
#include "store_connection.hpp"

#include <breakwater/fleet.hpp>
#include <breakwater/timeout.hpp>

#include <boost/asio/steady_timer.hpp>

namespace breakwater::detail {

/// A number as a script reads it, whatever the locale.
std::string to_argument(double value);

/// One instance's conversation with the store: it runs its members' scripts, and listens for changes.
class store_session : public std::enable_shared_from_this<store_session> {
public:
    store_session(const asio::any_io_executor& executor, const boost::redis::config& store,
                  const fleet_options& options);

    double quorum() const noexcept { return quorum_; }
    double first_share() const noexcept { return first_share_; }
    bool is_connected() const noexcept { return is_connected_; }

    // These may be called from any thread.
    void open();
    void close();
    void add(std::weak_ptr<member> joined);
    void wake();
    static asio::awaitable<void> order(std::shared_ptr<store_session> self, script_call call);

private:
    using replies = boost::redis::generic_response;
    using members = std::vector<std::shared_ptr<member>>;

    asio::awaitable<void> talk();
    asio::awaitable<void> talk_for(const members& speakers);
    asio::awaitable<void> listen();
    asio::awaitable<void> run_order(script_call call);
    asio::awaitable<void> load_scripts();
    asio::awaitable<replies> exchange(store_connection& over, const boost::redis::request& request,
                                      duration more = {});
    void push(boost::redis::request& request, const script_call& call, std::string_view instance) const;
    static void read_reply(member& speaker, const std::string& text);
    void lose(const error_code& why);
    members present();

    asio::any_io_executor strand_;
    boost::redis::config store_;
    std::string prefix_;
    double quorum_;
    double first_share_;
    duration heartbeat_;
    timeout limit_;
    duration store_timeout_;
    store_connection commands_;
    store_connection changes_; // apart, because reading them blocks
    asio::steady_timer idle_;
    asio::steady_timer retry_listening_;
    std::vector<std::string> script_ids_;
    std::vector<std::weak_ptr<member>> members_;
    std::atomic<bool> is_connected_ = false;
    bool is_closed_ = false;
};

} // namespace breakwater::detail
