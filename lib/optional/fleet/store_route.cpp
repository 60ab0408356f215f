#include "store_route.hpp"

namespace breakwater::detail {
namespace {

redis::request hello(const std::string& username, const std::string& password)
{
    redis::request request;
    if (password.empty() && (username.empty() || username == "default"))
        request.push("HELLO", "3");
    else
        request.push("HELLO", "3", "AUTH", username.empty() ? "default" : username, password);
    return request;
}

asio::ssl::context trust_the_system()
{
    asio::ssl::context tls(asio::ssl::context::tls_client);
    tls.set_default_verify_paths();
    return tls;
}

// Newer versions of the config have more to say.
template <class Config>
void read_newer_members(const Config& config, store_route& route)
{
    if constexpr (requires { config.unix_socket; })
        route.store.unix_socket = config.unix_socket;
    if constexpr (requires { config.use_setup; }) {
        if (config.use_setup) {
            route.store.greeting = config.setup;
            route.store.greeting.push("HELLO", "3");
        }
    }
    if constexpr (requires { config.sentinel; }) {
        if (!config.sentinel.addresses.empty()) {
            route.sentinels = {config.sentinel.addresses, {}, config.sentinel.use_ssl, config.sentinel.setup};
            route.sentinels.greeting.push("HELLO", "3");
            route.sentinel_master = config.sentinel.master_name;
        }
    }
}

} // namespace

store_route::store_route(const redis::config& config, const fleet_options& options)
    : store{{config.addr}, {}, config.use_ssl, hello(config.username, config.password)},
      sentinels{options.sentinel.addresses,
                {},
                config.use_ssl,
                hello(options.sentinel.username, options.sentinel.password)},
      sentinel_master(options.sentinel.master_name),
      make_tls(options.tls ? options.tls : trust_the_system),
      checks(options.tls ? verification::left_to_context : verification::certificate_and_name),
      connect_timeout(config.connect_timeout),
      reply_timeout(options.store_timeout.get())
{
    if (config.database_index.value_or(0) != 0)
        store.greeting.push("SELECT", config.database_index.value_or(0));
    read_newer_members(config, *this);
}

} // namespace breakwater::detail
