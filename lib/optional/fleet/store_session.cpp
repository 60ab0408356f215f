#include "store_session.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/ssl/host_name_verification.hpp>
#include <boost/asio/strand.hpp>

#include <array>
#include <charconv>
#include <locale>
#include <random>
#include <sstream>

namespace breakwater::detail {
namespace {

namespace redis = boost::redis;

constexpr int heartbeats_in_a_lifetime = 4;

asio::ssl::context make_tls(const redis::config& store, const fleet_options& options)
{
    if (options.tls)
        return options.tls();
    asio::ssl::context tls(asio::ssl::context::tls_client);
    if (store.use_ssl) {
        tls.set_default_verify_paths();
        tls.set_verify_mode(asio::ssl::verify_peer);
        tls.set_verify_callback(asio::ssl::host_name_verification(store.addr.host));
    }
    return tls;
}

std::string to_milliseconds(duration length)
{
    return std::to_string(std::chrono::ceil<std::chrono::milliseconds>(length).count());
}

} // namespace

std::string to_argument(double value)
{
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

void member::make_due()
{
    is_due_ = true;
    session_.wake();
}

void member::set_connected(bool is_connected, const error_code& why)
{
    const standing now = is_connected ? standing::connected : standing::lost;
    if (standing_.exchange(now) != now)
        report(is_connected ? event_kind::fleet_joined : event_kind::fleet_lost, why);
}

void member::report(event_kind kind, const error_code& why) const
{
    listeners_.notify({.kind = kind, .at = clock_type::now(), .policy = name_, .code = why});
}

store_session::store_session(const asio::any_io_executor& executor, const redis::config& store,
                             const fleet_options& options)
    : strand_(asio::make_strand(executor)),
      store_(store),
      prefix_("{" + std::string(options.prefix) + "}:v1:"),
      quorum_(options.quorum),
      first_share_(1.0 / static_cast<double>(options.assumed_instances.get())),
      heartbeat_(options.heartbeat.get()),
      limit_(executor, forever),
      store_timeout_(options.store_timeout.get()),
      commands_(strand_, make_tls(store, options)),
      changes_(strand_, make_tls(store, options)),
      idle_(strand_),
      retry_listening_(strand_)
{
}

void store_session::open()
{
    asio::post(strand_, [self = shared_from_this()] {
        const auto keep = [self](const auto& /*ending*/) {};
        self->commands_.run(self->store_, keep);
        self->changes_.run(self->store_, keep);
        asio::co_spawn(self->strand_, self->talk(), keep);
        asio::co_spawn(self->strand_, self->listen(), keep);
    });
}

void store_session::close()
{
    asio::post(strand_, [self = shared_from_this()] {
        self->is_closed_ = true;
        self->commands_.cancel();
        self->changes_.cancel();
        self->idle_.cancel();
        self->retry_listening_.cancel();
    });
}

void store_session::add(std::weak_ptr<member> joined)
{
    asio::post(strand_, [self = shared_from_this(), joined = std::move(joined)] {
        self->members_.push_back(joined);
        self->idle_.cancel();
    });
}

void store_session::wake()
{
    asio::post(strand_, [self = shared_from_this()] {
        if (self->is_closed_)
            self->lose(asio::error::shut_down);
        else if (self->is_connected_)
            self->idle_.cancel();
    });
}

store_session::members store_session::present()
{
    members all;
    std::erase_if(members_,
                  [&](const std::weak_ptr<member>& each) { return !all.emplace_back(each.lock()); });
    std::erase(all, nullptr);
    return all;
}

asio::awaitable<void> store_session::talk()
{
    while (!is_closed_) {
        const time_point now = clock_type::now();
        time_point next = later(now, heartbeat_);
        members speakers;
        for (const auto& each : present()) {
            const time_point due = std::min(each->due(), each->heartbeat_at);
            if (due <= now || !is_connected_)
                speakers.push_back(each);
            next = std::min(next, std::max(due, now));
        }
        try {
            if (!is_connected_ || !speakers.empty()) {
                co_await talk_for(speakers);
                continue;
            }
        } catch (const boost::system::system_error& error) {
            lose(error.code());
            next = later(clock_type::now(), heartbeat_ / 2);
        }
        speakers.clear();
        idle_.expires_at(is_closed_ ? now : next);
        co_await idle_.async_wait(asio::as_tuple(asio::use_awaitable));
    }
    lose(asio::error::shut_down);
}

asio::awaitable<void> store_session::talk_for(const members& speakers)
{
    if (!is_connected_)
        co_await load_scripts();
    redis::request request;
    members spoke;
    for (const auto& each : speakers) {
        each->heartbeat_at = later(clock_type::now(), heartbeat_);
        if (const auto call = each->speak()) {
            if (each->instance.empty())
                each->instance =
                    std::to_string(std::random_device()()) + "-" + std::to_string(std::random_device()());
            push(request, *call, each->instance);
            spoke.push_back(each);
        }
    }
    if (!spoke.empty()) {
        const replies all = co_await exchange(commands_, request);
        for (std::size_t i = 0; i < spoke.size(); ++i)
            read_reply(*spoke[i], all->size() == spoke.size() ? (*all)[i].value : "");
    }
    is_connected_ = true;
}

void store_session::read_reply(member& speaker, const std::string& text)
{
    namespace generic = boost::system::errc;
    std::istringstream reply(text);
    reply.imbue(std::locale::classic());
    bool was_unreadable = false;
    std::int64_t since = 0;
    reply >> was_unreadable >> since;
    speaker.hear(reply);
    if (!reply)
        throw boost::system::system_error(make_error_code(generic::bad_message));
    // A flush breaks no connection, and shows only in this.
    if (const std::int64_t before = std::exchange(speaker.store_since, since); before != 0 && before != since)
        speaker.set_connected(false, make_error_code(generic::state_not_recoverable));
    speaker.set_connected(true, {});
    if (was_unreadable)
        speaker.report(event_kind::fleet_bad_value, {});
}

// A restarted store has forgotten them.
asio::awaitable<void> store_session::load_scripts()
{
    redis::request request;
    for (const std::string_view body : script_bodies)
        request.push("SCRIPT", "LOAD", std::string(shared_script).append(body));
    const replies loaded = co_await exchange(commands_, request);
    script_ids_.clear();
    for (const auto& each : *loaded)
        script_ids_.push_back(each.value);
    script_ids_.resize(script_bodies.size());
}

// A change only hastens a member's next heartbeat, so nothing is lost if one is missed.
asio::awaitable<void> store_session::listen()
{
    std::string seen = "$";
    while (!is_closed_) {
        redis::request request;
        request.push("XREAD", "BLOCK", "1000", "STREAMS", prefix_ + "changes", seen);
        try {
            const replies read = co_await exchange(changes_, request, std::chrono::seconds(1));
            // Each entry is its id, a list, "breaker" and the name.
            for (std::size_t i = 3; i < read->size(); ++i) {
                if ((*read)[i].depth != 4 || (*read)[i - 3].depth != 3 || (*read)[i - 2].depth != 3)
                    continue;
                seen = (*read)[i - 3].value;
                for (const auto& each : present())
                    if (each->name() == (*read)[i].value)
                        each->make_due();
            }
            continue;
        } catch (const boost::system::system_error&) {
            seen = "$";
        }
        retry_listening_.expires_after(is_closed_ ? duration() : heartbeat_ / 2);
        co_await retry_listening_.async_wait(asio::as_tuple(asio::use_awaitable));
    }
}

asio::awaitable<void> store_session::order(std::shared_ptr<store_session> self, script_call call)
{
    auto running = self->run_order(std::move(call));
    co_await asio::co_spawn(self->strand_, std::move(running), asio::use_awaitable);
}

asio::awaitable<void> store_session::run_order(script_call call)
{
    co_await load_scripts();
    redis::request request;
    push(request, call, "");
    co_await exchange(commands_, request);
}

asio::awaitable<store_session::replies> store_session::exchange(store_connection& over,
                                                                const redis::request& request, duration more)
{
    if (is_closed_)
        throw boost::system::system_error(asio::error::shut_down);
    replies all;
    co_await limit_(over.async_exec(request, all, asio::use_awaitable),
                    {.deadline = later(later(now(strand_), more), store_timeout_)});
    // Only the code: the store's own words might quote a secret.
    if (all.has_error())
        throw boost::system::system_error(redis::error::resp3_simple_error);
    co_return all;
}

void store_session::push(redis::request& request, const script_call& call, std::string_view instance) const
{
    // The name goes last, so that no name can make another's key.
    const std::string kind = prefix_ + (call.which == script::breaker ? "breaker:" : "quota:");
    std::vector<std::string> words{script_ids_[static_cast<std::size_t>(call.which)],
                                   "4",
                                   kind + "state:" + call.name,
                                   kind + "members:" + call.name,
                                   kind + "claims:" + call.name,
                                   prefix_ + "changes",
                                   std::string(instance),
                                   to_milliseconds(heartbeat_ * heartbeats_in_a_lifetime)};
    words.insert(words.end(), call.arguments.begin(), call.arguments.end());
    request.push_range("EVALSHA", words);
}

void store_session::lose(const error_code& why)
{
    is_connected_ = false;
    for (const auto& each : present()) {
        each->set_connected(false, why);
        each->lose_store();
    }
}

} // namespace breakwater::detail
