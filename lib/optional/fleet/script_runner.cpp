#include "script_runner.hpp"

#include "fleet_scripts.hpp"

#include <array>
#include <charconv>
#include <format>

namespace breakwater::detail {
namespace {

[[noreturn]] void refuse_reply()
{
    throw boost::system::system_error(make_error_code(boost::system::errc::bad_message));
}

} // namespace

// Whatever the locale.
std::string script_call::to_argument(double value)
{
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

std::string script_call::to_argument(duration length)
{
    return to_argument(std::chrono::duration<double, std::milli>(length).count());
}

script_reply::script_reply(store_reply nodes) : nodes_(std::move(nodes)), met_bad_value_(integer() != 0) {}

std::string script_reply::text()
{
    if (!has_more())
        refuse_reply();
    return std::move(nodes_[next_++].value);
}

double script_reply::number()
{
    const std::string digits = text();
    double value = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc())
        refuse_reply();
    return value;
}

script_runner::script_runner(const asio::any_io_executor& strand, store_route route, std::string_view prefix,
                             std::string_view group, duration lifetime)
    : client_(strand, std::move(route)),
      prefix_(key_prefix(prefix)),
      breaker_prefix_(prefix_ + (group.empty() ? "" : "group:" + std::string(group) + ":") + "breaker:"),
      lifetime_(lifetime)
{
}

asio::awaitable<std::vector<script_reply>> script_runner::run(const std::vector<script_call>& calls)
{
    if (!client_.is_connected())
        co_await load_scripts();
    redis::request request;
    for (const script_call& each : calls) {
        std::vector<std::string> words = keys_of(each);
        words.insert(words.begin(),
                     {script_ids_.at(static_cast<std::size_t>(each.which)), std::to_string(words.size())});
        words.insert(words.end(), {each.id, script_call::to_argument(lifetime_)});
        words.insert(words.end(), each.arguments.begin(), each.arguments.end());
        request.push_range("EVALSHA", words);
    }
    std::vector<store_reply> replies = co_await client_.exchange(request);
    co_return std::vector<script_reply>(std::make_move_iterator(replies.begin()),
                                        std::make_move_iterator(replies.end()));
}

// A store that has restarted has forgotten them.
asio::awaitable<void> script_runner::load_scripts()
{
    redis::request request;
    // In a Cluster, this leads to the node that needs them.
    request.push("TYPE", prefix_ + "fleet");
    request.push("SCRIPT", "LOAD", std::format("{}{}{}", lua::common, lua::orders, lua::roll_call));
    request.push("SCRIPT", "LOAD",
                 std::format("{}{}{}{}", lua::common, lua::orders, lua::member, lua::breaker));
    request.push("SCRIPT", "LOAD", std::format("{}{}{}", lua::common, lua::member, lua::quota));
    const std::vector<store_reply> loaded = co_await client_.exchange(request, std::chrono::seconds(1));
    script_ids_ = {loaded[1][0].value, loaded[2][0].value, loaded[3][0].value};
}

std::vector<std::string> script_runner::keys_of(const script_call& call) const
{
    std::vector<std::string> keys{prefix_ + "changes", prefix_ + "orders"};
    if (call.which == script::roll_call) {
        keys.insert(keys.end(), {prefix_ + "fleet", prefix_ + "instances"});
        return keys;
    }
    // The name goes last, so that no name can make another's key.
    const auto key = [&](const char* part) {
        return (call.which == script::breaker ? breaker_prefix_ : prefix_ + "quota:") + part + call.name;
    };
    keys.insert(keys.end(), {key("state:"), key("members:"), key("claims:")});
    if (call.which == script::quota)
        keys.insert(keys.end(), {key("holdings:"), key("silence:")});
    return keys;
}

} // namespace breakwater::detail
