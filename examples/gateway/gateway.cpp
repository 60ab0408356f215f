#include "gateway.hpp"

#include <algorithm>
#include <string_view>

namespace shop {

using namespace std::chrono_literals;

namespace {

// Marks a part, or the whole answer, as not fresh from its service.
constexpr auto degraded = http::status::non_authoritative_information;

std::string product_id(const request& question)
{
    constexpr std::string_view prefix = "/product/";
    const std::string target(question.target());
    if (question.method() != http::verb::get || !target.starts_with(prefix))
        return {};
    const std::string id = target.substr(prefix.size());
    return std::ranges::all_of(id, [](char each) { return each >= '0' && each <= '9'; }) ? id : "";
}

} // namespace

response spare_part(const std::string& json)
{
    return json_response(degraded, json);
}

bw::pipeline<response> protect(const asio::any_io_executor& executor, const std::string& name,
                               const std::string& spare)
{
    return bw::pipeline_builder{executor, name}
        .fallback(spare_part(spare))
        .timeout(400ms)
        .retry({.backoff = bw::exponential_backoff{.initial = 20ms}})
        .balancer({}, {.slow_start = 1s, .longest_open_for = 1s}) // short, for a short demo
        .bulkhead({.max_concurrent = 32})
        .timeout(150ms)
        .build();
}

asio::awaitable<response> gateway::answer(request question) const
{
    const std::string id = product_id(question);
    if (id.empty())
        co_return json_response(http::status::not_found, R"({"error":"try /product/1"})");

    const std::string target = "/" + id;
    const auto parts = co_await bw::gather(price.get(target), stock.get(target), reviews.get(target));

    const auto& [its_price, its_stock, its_reviews] = parts;
    auto status = http::status::ok;
    for (const auto* part : {&its_price, &its_stock, &its_reviews}) {
        if (!*part || part->value().result_int() >= 300)
            co_return json_response(http::status::bad_gateway, R"({"error":"a service failed"})");
        if (part->value().result() == degraded)
            status = degraded;
    }
    co_return json_response(status, R"({"id":")" + id + R"(","price":)" + its_price.value().body() +
                                        R"(,"stock":)" + its_stock.value().body() + R"(,"reviews":)" +
                                        its_reviews.value().body() + "}");
}

} // namespace shop
