#include "support/service.hpp"

#include <breakwater/http.hpp>

#include <boost/beast/http/empty_body.hpp>

namespace {

namespace beast_http = boost::beast::http;
using http_response = beast_http::response<beast_http::empty_body>;

awaitable<http_response> responds(unsigned status, std::string retry_after = {})
{
    http_response reply;
    reply.result(status);
    reply.set(beast_http::field::date, "Sun, 06 Nov 1994 08:49:37 GMT");
    if (!retry_after.empty())
        reply.set(beast_http::field::retry_after, retry_after);
    co_return reply;
}

} // namespace

TEST_SUITE_BEGIN("http");

TEST_CASE_FIXTURE(world, "408, 429 and 5xx are failures, and the last response is delivered")
{
    const bw::retry retry{ex, plain_retry(2, 0s)};
    for (const unsigned status : {200U, 304U, 400U, 404U, 408U, 429U, 500U, 503U, 599U}) {
        int calls = 0;
        CHECK(finish(retry([&] { return ++calls, responds(status); }))->value->result_int() == status);
        CHECK(calls == (status == 408 || status >= 429 ? 2 : 1));
    }
    CHECK(bw::result_traits<http_response>::error(*finish(responds(503))->value).message() == "HTTP 503");
}

TEST_CASE_FIXTURE(world, "Retry-After is obeyed up to the cap, and junk or the past leaves the backoff")
{
    auto options = plain_retry(2, 1s);
    options.max_retry_after = 300s;
    const bw::retry retry{ex, options};
    const std::vector<std::pair<std::string, bw::duration>> cases{
        {"2", 2s},
        {"Sun, 06 Nov 1994 08:51:37 GMT", 120s},
        {"Sunday, 06-Nov-94 08:51:37 GMT", 120s},
        {"Sun Nov  6 08:51:37 1994", 120s},
        {"soon", 1s},
        {"-1", 1s},
        {"2.5", 1s},
        {"Sun, 06 Nov 1994 08:48:37 GMT", 1s},
        {"Sun, 31 Nov 1994 08:51:37 GMT", 1s},
        {"Sun, 06 Nov 1994 08:51", 1s},
        {"86400", 0s},
        {"Fri, 31 Dec 9999 23:59:59 GMT", 0s},
        {std::string(30, '9'), 0s},
    };
    for (const auto& each : cases) {
        CAPTURE(each.first);
        const auto began = time.elapsed();
        const auto call = finish(retry([&] { return responds(503, each.first); }));
        CHECK(call->ended_at - began == each.second);
        CHECK(call->value->result_int() == 503);
    }
    CHECK(!bw::http::parse_retry_after("Sun, 06 Nov 1994 08:51:37 GMT"));
    CHECK(bw::http::parse_retry_after("Tue, 01 Jan 2199 00:00:00 GMT") > 24h);
}

TEST_CASE_FIXTURE(world, "a failing response inside an outcome is still a failure, with its hint")
{
    const bw::timeout limit{ex, 1s};
    const auto call =
        finish(bw::retry{ex, plain_retry(2, 1s)}([&] { return limit(responds(429, "7"), bw::as_outcome); }));
    CHECK(call->ended_at == 7s);
    CHECK(call->value->value().result_int() == 429);
}

TEST_CASE("POST and PATCH are repeated only with an idempotency key")
{
    using beast_http::verb;
    for (const verb method :
         {verb::get, verb::head, verb::put, verb::delete_, verb::post, verb::patch, verb::lock}) {
        beast_http::request<beast_http::empty_body> request(method, "/", 11);
        const bool is_unsafe = method == verb::post || method == verb::patch || method == verb::lock;
        CHECK(bw::http::options_for(request).repeatable == !is_unsafe);
        request.set("idempotency-key", "8e03978e");
        CHECK(bw::http::options_for(request).repeatable);
        CHECK(!bw::http::options_for(request, {.repeatable = false}).repeatable);
    }
}

TEST_SUITE_END();
