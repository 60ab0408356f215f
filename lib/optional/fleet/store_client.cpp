#include "store_client.hpp"

#include <algorithm>

namespace breakwater::detail {
namespace {

using namespace std::chrono_literals;
using boost::system::system_error;
using replies = std::vector<store_reply>;

// A server that has just started, or has many new clients, is slow to greet them.
constexpr duration least_time_to_greet = 1s;

bool is_cluster_node(const replies& greeting)
{
    return std::ranges::any_of(greeting, [](const store_reply& hello) {
        return std::ranges::adjacent_find(hello, [](const auto& key, const auto& value) {
                   return key.value == "mode" && value.value == "cluster";
               }) != hello.end();
    });
}

} // namespace

store_client::store_client(const asio::any_io_executor& strand, store_route route)
    : strand_(strand), route_(std::move(route)), limit_(strand, forever, {.name = "store_timeout"})
{
}

asio::awaitable<replies> store_client::exchange(const redis::request& request, duration more)
{
    constexpr int most_redirections = 3;
    for (int redirections = 0;; ++redirections) {
        try {
            if (!connection_)
                co_await connect_to_any();
            co_return co_await exchange_within(
                request, later(time_point(more), route_.reply_timeout).time_since_epoch());
        } catch (const store_error& refusal) {
            disconnect();
            if (redirections == most_redirections || !note_redirection(refusal.what()))
                throw;
        } catch (...) {
            disconnect();
            throw;
        }
    }
}

void store_client::disconnect() noexcept
{
    ++failures_;
    if (const auto ended = std::exchange(connection_, nullptr))
        ended->close();
}

asio::awaitable<void> store_client::connect_to_any()
{
    for (std::size_t tried = 1;; ++tried, disconnect()) {
        try {
            co_return co_await connect();
        } catch (const system_error& error) {
            if (tried >= route_.store.addresses.size() || !connection_ ||
                error.code() == asio::error::operation_aborted)
                throw;
        }
    }
}

asio::awaitable<void> store_client::connect()
{
    const std::vector<redis::address>& known = route_.store.addresses;
    redis::address server =
        std::exchange(redirected_to_, std::nullopt).value_or(known[failures_ % known.size()]);
    if (!route_.sentinels.addresses.empty())
        server = co_await ask_sentinel();
    const replies greeting = co_await open(route_.store, server);
    if (is_cluster_node(greeting))
        co_await learn_cluster_nodes();
}

asio::awaitable<redis::address> store_client::ask_sentinel()
{
    const std::vector<redis::address>& known = route_.sentinels.addresses;
    redis::request question;
    question.push("SENTINEL", "GET-MASTER-ADDR-BY-NAME", route_.sentinel_master);
    for (std::size_t tried = 1;; ++tried) {
        try {
            co_await open(route_.sentinels, known[(failures_ + tried) % known.size()]);
            const replies answer = co_await exchange_within(question, least_time_to_greet);
            if (answer[0].size() != 3)
                throw store_error("Sentinel knows no master named '" + route_.sentinel_master + "'");
            co_return redis::address{answer[0][1].value, answer[0][2].value};
        } catch (const system_error& error) {
            if (tried == known.size() || !connection_ || error.code() == asio::error::operation_aborted)
                throw;
        }
    }
}

asio::awaitable<replies> store_client::open(const server_group& group, redis::address server)
{
    const auto opening = connection_ = std::make_shared<store_connection>(strand_);
    host_ = server.host;
    const call_options in_time{.deadline = later(now(strand_), route_.connect_timeout)};
    auto connecting = group.unix_socket.empty() ? opening->connect(server, failures_)
                                                : opening->connect_to_path(group.unix_socket);
    co_await limit_(std::move(connecting), in_time);
    if (group.uses_tls)
        co_await limit_(opening->secure(route_.make_tls(), server.host, route_.checks), in_time);
    try {
        co_return co_await exchange_within(group.greeting,
                                           std::max(route_.reply_timeout, least_time_to_greet));
    } catch (const store_error& refusal) {
        // A server quotes a command that it does not understand, and a greeting has a password in it.
        const std::string_view text = refusal.what();
        throw store_error(std::string(text.substr(0, text.find_first_of("'`\""))));
    }
}

// So that the store can still be found when the node that we were given has gone.
asio::awaitable<void> store_client::learn_cluster_nodes()
{
    redis::request question;
    question.push("CLUSTER", "SLOTS");
    const replies answer = co_await exchange_within(question, least_time_to_greet);
    std::vector<redis::address>& known = route_.store.addresses;
    known.resize(1);
    // Each node is a list that begins with its host and its port.
    for (std::size_t i = 0; i + 2 < answer[0].size(); ++i) {
        if (answer[0][i].depth != 2 || answer[0][i].data_type != redis::resp3::type::array)
            continue;
        const redis::address node{answer[0][i + 1].value.empty() ? host_ : answer[0][i + 1].value,
                                  answer[0][i + 2].value};
        if (std::ranges::none_of(
                known, [&](const auto& each) { return each.host == node.host && each.port == node.port; }))
            known.push_back(node);
    }
}

asio::awaitable<replies> store_client::exchange_within(const redis::request& request, duration limit)
{
    const std::shared_ptr<store_connection> kept = connection_;
    if (!kept)
        throw system_error(asio::error::operation_aborted);
    co_return co_await limit_(kept->exchange(request), {.deadline = later(now(strand_), limit)});
}

// It reads "MOVED slot host:port". An empty host is that of the node which says so.
bool store_client::note_redirection(std::string_view error)
{
    const std::size_t space = error.rfind(' ');
    const std::size_t colon = error.rfind(':');
    if (!error.starts_with("MOVED ") || colon == std::string_view::npos || colon < space)
        return false;
    const std::string host(error.substr(space + 1, colon - space - 1));
    redirected_to_ = {host.empty() ? host_ : host, std::string(error.substr(colon + 1))};
    return true;
}

} // namespace breakwater::detail
