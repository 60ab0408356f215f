#include "orders.hpp"

#include <boost/asio/this_coro.hpp>

namespace breakwater::detail {

order order_book::find(const std::string& breaker) const
{
    const auto found = orders_.find(breaker);
    return found != orders_.end() ? found->second : order();
}

bool order_book::note(const std::string& breaker, const order& heard)
{
    const bool is_newer = heard.at > find(breaker).at;
    if (is_newer)
        orders_[breaker] = heard;
    return is_newer;
}

void order_book::add_to(script_call& roll_call) const
{
    roll_call.add(revision_);
    for (const std::string& breaker : to_restore_)
        roll_call.add(breaker, orders_.at(breaker).kind, orders_.at(breaker).at);
}

std::vector<std::string> order_book::read(script_reply& reply)
{
    to_restore_.clear();
    if (const std::string revision = reply.text(); std::exchange(revision_, revision) == revision)
        return {};
    std::vector<std::string> changed;
    std::map<std::string, std::int64_t> in_store;
    while (reply.has_more()) {
        const std::string breaker = reply.text();
        const order heard = order::read(reply);
        in_store[breaker] = heard.at;
        if (note(breaker, heard))
            changed.push_back(breaker);
    }
    for (const auto& [breaker, known] : orders_)
        if (known.at > in_store[breaker])
            to_restore_.push_back(breaker);
    return changed;
}

asio::awaitable<order> give_order(store_route route, std::string prefix, std::string breaker,
                                  std::string kind)
{
    const asio::any_io_executor executor = co_await asio::this_coro::executor;
    script_runner store(executor, std::move(route), prefix, {}, {});
    std::vector<script_call> calls{{script::breaker, breaker, {}}};
    // It is no member, and has no terms, no votes and no trials.
    calls[0].add(false, "", breaker, kind, 0);
    calls[0].arguments.resize(calls[0].arguments.size() + 10, "0");
    std::vector<script_reply> replies = co_await store.run(calls);
    replies[0].text();
    co_return order::read(replies[0]);
}

} // namespace breakwater::detail
