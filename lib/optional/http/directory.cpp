#include "directory.hpp"

#include "support/option_check.hpp"

#include <algorithm>

namespace breakwater::detail {
namespace {

constexpr duration shortest_refresh = std::chrono::seconds(1);
constexpr duration first_lookup_grace = std::chrono::milliseconds(250);
constexpr std::int64_t most_lookups_at_once = 16;
constexpr std::size_t most_destinations = 10'000;

// A balancer's only endpoint while no address is known. With none, it would refuse calls that could wait.
constexpr std::string_view unresolved = "(no address yet)";

std::shared_ptr<asio::ssl::context> system_tls()
{
    auto made = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_client);
    made->set_default_verify_paths();
    SSL_CTX_set_min_proto_version(made->native_handle(), TLS1_2_VERSION);
    return made;
}

} // namespace

directory::directory(const endpoint_list& urls, const http::client_options& options, connection_rules rules)
    : stage("name_lookup", enter_only),
      rules_(std::move(rules)),
      refresh_after_(options.refresh_names_after.get()),
      grace_ends_(rules_.home->now() + first_lookup_grace),
      lookups_(std::make_shared<name_lookups>(options.resolve))
{
    check_range("http client", "the number of urls", std::ssize(urls), 1, most_destinations);
    endpoint_list shown;
    for (const endpoint& each : urls) {
        entry& added = entries_.emplace_back(entry{{each, entries_.size()}});
        shown.emplace_back(added.url.name, each.weight, each.group);
        if (added.url.literal) {
            added.addresses = {*added.url.literal};
            added.due_at = never;
        }
        if (added.url.uses_tls && !rules_.tls)
            rules_.tls = system_tls();
    }
    checked_options("http client", balancer_settings{balancer_options(), shown});
    destinations_.set({});
}

void directory::supply(std::vector<balancer> balancers)
{
    const std::lock_guard lock(mutex_);
    balancers_ = std::move(balancers);
    publish();
}

std::shared_ptr<destination> directory::find(std::string_view endpoint) const
{
    const auto all = destinations_.get();
    const auto found = all->find(endpoint);
    return found != all->end() ? found->second : nullptr;
}

step directory::enter(call_context& call)
{
    if (has_addresses_) [[likely]]
        return step::inward;
    const bool is_in_grace = !rules_.home->has_reached(grace_ends_);
    update();
    const std::lock_guard lock(mutex_);
    if (has_addresses_)
        return step::inward;
    if (std::ranges::none_of(entries_, &entry::is_being_looked_up))
        return call.fail(last_error_);
    lookups_->notify(call.suspend(is_in_grace ? grace_ends_ : never));
    return step::wait;
}

void directory::refresh_soon()
{
    const std::lock_guard lock(mutex_);
    for (entry& each : entries_)
        if (each.due_at != never)
            each.due_at = std::min(each.due_at, later(each.answered_at, shortest_refresh));
    start_lookups(rules_.home->coarse_now());
}

void directory::update()
{
    const std::lock_guard lock(mutex_);
    const time_point now = rules_.home->coarse_now();
    const bool has_changed = take_answers(now);
    start_lookups(now);
    if (has_changed || !has_addresses_)
        publish();
}

bool directory::take_answers(time_point now)
{
    bool has_changed = false;
    for (name_lookups::answer& each : lookups_->take_answers()) {
        entry& asked = entries_[each.question];
        has_changed = has_changed || asked.answered_at == time_point::min() ||
                      (!each.error && each.addresses != asked.addresses);
        asked.is_being_looked_up = false;
        asked.answered_at = now;
        asked.due_at = later(now, each.error ? std::min(shortest_refresh, refresh_after_) : refresh_after_);
        if (each.error)
            last_error_ = each.error;
        else
            asked.addresses = std::move(each.addresses);
    }
    return has_changed;
}

void directory::start_lookups(time_point now)
{
    std::int64_t running = std::ranges::count_if(entries_, &entry::is_being_looked_up);
    time_point next = never;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
        entry& each = entries_[i];
        if (each.due_at > now) {
            next = std::min(next, each.due_at);
        } else if (running < most_lookups_at_once) { // the rest start as answers come
            ++running;
            each.is_being_looked_up = true;
            each.due_at = never;
            lookups_->start(i, each.url.host);
        }
    }
    next_lookup_ = next;
}

// The first calls must not all go to a dead replica, or to a backup, because its address was known sooner.
bool directory::awaits_primary() const
{
    const bool is_grace_over = rules_.home->has_reached(grace_ends_);
    bool is_awaited = false;
    for (const entry& each : entries_) {
        if (is_grace_over && each.url.group == endpoint_group::primary && !each.addresses.empty())
            return false;
        is_awaited = is_awaited || (each.url.group == endpoint_group::primary && !each.url.literal &&
                                    each.answered_at == time_point::min());
    }
    return is_awaited;
}

void directory::publish()
{
    table next;
    endpoint_list endpoints;
    if (!awaits_primary())
        for (const entry& each : entries_)
            for (const asio::ip::address& address : each.addresses) {
                if (endpoints.size() == most_destinations)
                    break;
                const std::string name =
                    each.url.name + (each.url.literal ? "" : " at " + address.to_string());
                const auto known = find(name);
                next[name] =
                    known ? known
                          : std::make_shared<destination>(rules_.home->strand(), each.url, address, rules_);
                endpoints.emplace_back(name, each.url.weight, each.url.group);
            }
    destinations_.set(std::move(next));
    for (const balancer& each : balancers_)
        each.set_endpoints(endpoints.empty() ? endpoint_list{unresolved} : endpoints);
    has_addresses_ = !endpoints.empty();
}

} // namespace breakwater::detail
