// breakwater-fleet: lets an operator see a fleet, and force a breaker open or reset it.

#include "../orders.hpp"
#include "listing.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

#include <cstdlib>
#include <deque>
#include <iostream>

namespace {

namespace asio = boost::asio;
namespace bw = breakwater;

constexpr std::string_view usage = R"(usage: breakwater-fleet [OPTION...] list
       breakwater-fleet [OPTION...] force-open BREAKER
       breakwater-fleet [OPTION...] reset BREAKER

  --host HOST      the store, or with --sentinel a Sentinel; 127.0.0.1 by default
  --port PORT      6379 by default
  --prefix PREFIX  the fleet's; breakwater by default
  --user USER
  --database N
  --sentinel NAME  asks a Sentinel where the master of that name is
  --tls            verifies the server against the system's authorities, or those in SSL_CERT_FILE

The passwords come from BREAKWATER_STORE_PASSWORD and BREAKWATER_SENTINEL_PASSWORD.
)";

struct command {
    boost::redis::config store;
    bw::fleet_options options{.store_timeout = std::chrono::seconds(5)};
    std::string prefix = "breakwater";
    std::deque<std::string> words;
};

std::string from_environment(const char* name)
{
    const char* const value = std::getenv(name); // NOLINT(concurrency-mt-unsafe): there is one thread
    return value ? value : "";
}

/// Throws `std::invalid_argument` for a mistake.
command parse(std::deque<std::string> words)
{
    command given;
    std::string database = "0";
    const std::map<std::string, std::string*> options{
        {"--host", &given.store.addr.host}, {"--port", &given.store.addr.port},
        {"--prefix", &given.prefix},        {"--user", &given.store.username},
        {"--database", &database},          {"--sentinel", &given.options.sentinel.master_name}};
    for (; !words.empty() && words.front().starts_with("--"); words.pop_front()) {
        const std::string option = words.front();
        if (option == "--tls") {
            given.store.use_ssl = true;
            continue;
        }
        words.pop_front();
        if (!options.contains(option) || words.empty())
            throw std::invalid_argument(option +
                                        (options.contains(option) ? " needs a value" : " is not an option"));
        *options.at(option) = words.front();
    }
    if (words.empty() || words.size() != (words[0] == "list" ? 1 : 2) ||
        (words[0] != "list" && words[0] != "force-open" && words[0] != "reset"))
        throw std::invalid_argument("give one command, after the options");
    if (database.empty() || database.size() > 6 ||
        database.find_first_not_of("0123456789") != std::string::npos)
        throw std::invalid_argument("--database needs a number");

    given.words = std::move(words);
    given.store.database_index = std::stoi(database);
    given.store.password = from_environment("BREAKWATER_STORE_PASSWORD");
    given.options.sentinel.password = from_environment("BREAKWATER_SENTINEL_PASSWORD");
    if (!given.options.sentinel.master_name.empty())
        given.options.sentinel.addresses = {given.store.addr};
    return given;
}

asio::awaitable<void> carry_out(const command& given)
{
    const bw::detail::store_route route(given.store, given.options);
    if (given.words[0] == "list") {
        bw::detail::store_client store(co_await asio::this_coro::executor, route);
        co_await list_fleet(store, given.prefix, std::cout);
        co_return;
    }
    const bool forces = given.words[0] == "force-open";
    co_await give_order(route, given.prefix, given.words[1], forces ? "force" : "reset");
    std::cout << given.words[1] << (forces ? " is forced open until it is reset\n" : " is reset\n");
}

} // namespace

int main(int argc, char** argv)
{
    if (argc == 2 && std::string_view(argv[1]) == "--help") {
        std::cout << usage;
        return 0;
    }
    try {
        const command given = parse({argv + 1, argv + argc});
        asio::io_context context(1);
        asio::co_spawn(context, carry_out(given), [](const std::exception_ptr& thrown) {
            if (thrown)
                std::rethrow_exception(thrown);
        });
        context.run();
    } catch (const std::invalid_argument& mistake) {
        std::cerr << "breakwater-fleet: " << mistake.what() << "\n\n" << usage;
        return 2;
    } catch (const std::exception& error) {
        std::cerr << "breakwater-fleet: " << error.what() << '\n';
        return 1;
    }
}
