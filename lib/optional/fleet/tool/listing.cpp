#include "listing.hpp"

#include "../script_runner.hpp"
#include "support/duration_text.hpp"
#include "support/one_line.hpp"

#include <cmath>
#include <cstdlib>
#include <map>
#include <ostream>
#include <regex>
#include <set>

namespace breakwater::detail {
namespace {

using fields = std::map<std::string, std::string>;

double number_in(const fields& hash, const std::string& field)
{
    const auto found = hash.find(field);
    return found == hash.end() ? 0 : std::strtod(found->second.c_str(), nullptr);
}

std::string span_of(double milliseconds)
{
    return to_text(std::chrono::seconds(std::llround(std::max(milliseconds, 0.0) / 1000)));
}

class lister {
public:
    lister(store_client& store, std::string_view prefix, std::ostream& out)
        : store_(store), prefix_(key_prefix(prefix)), out_(out)
    {
    }

    asio::awaitable<void> print()
    {
        // In a Cluster, the first command leads to the node that has the keys.
        orders_ = co_await hash("orders");
        const store_reply time = co_await ask("TIME");
        now_ = (std::stod(time.at(1).value) * 1000) + (std::stod(time.at(2).value) / 1000);
        const std::set<std::string> keys = co_await all_keys();
        const std::regex of_breaker("((?:group:([^:]*):)?breaker:)state:");

        out_ << "Breakers\n";
        std::set<std::string> listed;
        for (const std::string& key : keys) {
            if (std::smatch parts;
                std::regex_search(key, parts, of_breaker, std::regex_constants::match_continuous)) {
                listed.insert("breaker:" + parts.suffix().str());
                auto printing = print_breaker(parts[1], parts[2], parts.suffix());
                co_await std::move(printing);
            }
        }
        for (const auto& [field, given] : orders_)
            if (given.starts_with("force") && !listed.contains(field))
                out_ << "  " << on_one_line(field.substr(field.find(':') + 1)) << ": " << forced(given)
                     << '\n';

        out_ << "Quotas\n";
        for (const std::string of_quota = "quota:state:"; const std::string& key : keys)
            if (key.starts_with(of_quota))
                co_await print_quota(key.substr(of_quota.size()));

        out_ << "Instances\n";
        const store_reply instances =
            co_await ask("ZRANGEBYSCORE", prefix_ + "instances", now_text(), "+inf");
        for (std::size_t i = 1; i < instances.size(); ++i)
            out_ << "  " << on_one_line(instances[i].value) << '\n';
    }

private:
    template <class... Words>
    asio::awaitable<store_reply> ask(Words... words)
    {
        redis::request request;
        request.push(words...);
        std::vector<store_reply> replies = co_await store_.exchange(request);
        co_return std::move(replies.front());
    }

    asio::awaitable<fields> hash(std::string key)
    {
        const store_reply all = co_await ask("HGETALL", prefix_ + key);
        fields found;
        for (std::size_t i = 1; i + 1 < all.size(); i += 2)
            found[all[i].value] = all[i + 1].value;
        co_return found;
    }

    /// Without the prefix.
    asio::awaitable<std::set<std::string>> all_keys()
    {
        const std::string pattern =
            std::regex_replace(prefix_, std::regex(R"([*?\[\]\\])"), R"(\$&)") + "*:state:*";
        std::set<std::string> keys;
        std::string cursor = "0";
        do {
            const store_reply page = co_await ask("SCAN", cursor, "MATCH", pattern, "COUNT", "1000");
            cursor = page.at(1).value;
            for (std::size_t i = 3; i < page.size(); ++i)
                keys.insert(page[i].value.substr(prefix_.size()));
        } while (cursor != "0");
        co_return keys;
    }

    std::string now_text() const { return script_call::to_argument(now_); }

    std::string forced(const std::string& given) const
    {
        return "forced open for " +
               span_of(now_ - std::strtod(given.substr(given.find(' ') + 1).c_str(), nullptr));
    }

    asio::awaitable<std::string> count_members(std::string key)
    {
        const store_reply count = co_await ask("ZCOUNT", prefix_ + key, now_text(), "+inf");
        co_return count.front().value + (count.front().value == "1" ? " instance" : " instances");
    }

    asio::awaitable<void> print_breaker(std::string kind, std::string group, std::string name)
    {
        const fields state = co_await hash(kind + "state:" + name);
        const fields claims = co_await hash(kind + "claims:" + name);
        const std::string active = co_await count_members(kind + "members:" + name);
        const double until_trials = number_in(state, "open_until") - now_;
        out_ << "  " << on_one_line(name) << (group.empty() ? "" : " in " + on_one_line(group)) << ": ";
        if (const auto given = orders_.find("breaker:" + name);
            given != orders_.end() && given->second.starts_with("force"))
            out_ << forced(given->second);
        else if (number_in(state, "state") == 3)
            out_ << "forced open for " << span_of(now_ - number_in(state, "epoch"));
        else if (number_in(state, "state") == 2)
            out_ << (until_trials > 0 ? "open, trials in " + span_of(until_trials) : "half-open");
        else
            out_ << "closed" << (claims.empty() ? "" : ", " + std::to_string(claims.size()) + " tripped");
        out_ << "; " << active << " with traffic\n";
    }

    asio::awaitable<void> print_quota(std::string name)
    {
        fields state = co_await hash("quota:state:" + name);
        const std::string active = co_await count_members("quota:members:" + name);
        out_ << "  " << on_one_line(name) << ": "
             << (state.contains("terms") ? on_one_line(state["terms"]) + "; " : "") << active << '\n';
    }

    store_client& store_;
    std::string prefix_;
    std::ostream& out_;
    fields orders_;
    double now_ = 0;
};

} // namespace

asio::awaitable<void> list_fleet(store_client& store, std::string_view prefix, std::ostream& out)
{
    lister fleet(store, prefix, out);
    co_await fleet.print();
}

} // namespace breakwater::detail
