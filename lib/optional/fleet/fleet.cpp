#include "store_session.hpp"
#include "support/option_check.hpp"

namespace breakwater {
namespace {

using namespace detail;

fleet_options checked_fleet(fleet_options options)
{
    option_check check("fleet");
    if (options.prefix.empty() || options.prefix.find_first_of("{}") != std::string_view::npos)
        check.refuse_value("prefix", "'" + std::string(options.prefix) + "'", "some text with no braces");
    check.visit("quorum", options.quorum, 0, 1);
    check.visit("heartbeat", options.heartbeat, sign::positive);
    if (options.heartbeat.get() > std::chrono::minutes(10))
        check.refuse_value("heartbeat", to_text(options.heartbeat.get()), "at most 10 minutes");
    check.visit("store_timeout", options.store_timeout, sign::positive);
    check.visit("assumed_instances", options.assumed_instances, 1, 10'000);
    if (options.group.find(':') != std::string_view::npos)
        check.refuse_value("group", "'" + std::string(options.group) + "'", "some text with no colon");
    if (!options.sentinel.addresses.empty() && options.sentinel.master_name.empty())
        check.refuse_value("sentinel.master_name", "empty", "the name that the Sentinels know the store by");
    return options;
}

/// The session is open for as long as a handle or a policy holds this.
class open_session final : public fleet_link, public std::enable_shared_from_this<open_session> {
public:
    open_session(const asio::any_io_executor& executor, const redis::config& store,
                 const fleet_options& options)
        : session(std::make_shared<store_session>(executor, options))
    {
        session->open(store, options);
    }
    open_session(const open_session&) = delete;
    open_session& operator=(const open_session&) = delete;
    ~open_session() override { session->close(); }

    std::shared_ptr<breaker_peers> join(std::string_view name, std::weak_ptr<circuit_holder> breaker) override
    {
        return make_breaker_member(shared_from_this(), *session, name, std::move(breaker));
    }

    std::shared_ptr<quota_peers> join(std::string_view name, std::weak_ptr<quota_holder> limiter) override
    {
        return make_quota_member(shared_from_this(), *session, name, std::move(limiter));
    }

    void start(const std::shared_ptr<fleet_part>& part) override
    {
        session->add(std::dynamic_pointer_cast<member>(part));
    }

    const std::shared_ptr<store_session> session;
};

const std::shared_ptr<store_session>& session_of(const std::shared_ptr<fleet_link>& link)
{
    return static_cast<const open_session&>(*link).session;
}

} // namespace

fleet::fleet(const executor_arg& executor, const boost::redis::config& store, const fleet_options& options)
    : link_(std::make_shared<open_session>(executor.get(), store, checked_fleet(options)))
{
}

bool fleet::is_connected() const noexcept
{
    return session_of(link_)->is_connected();
}

asio::awaitable<void> fleet::force_open(std::string breaker) const
{
    return store_session::give(session_of(link_), std::move(breaker), "force");
}

asio::awaitable<void> fleet::reset(std::string breaker) const
{
    return store_session::give(session_of(link_), std::move(breaker), "reset");
}

void fleet::close() const
{
    session_of(link_)->close();
}

} // namespace breakwater
