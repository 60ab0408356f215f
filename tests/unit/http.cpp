#include "support/service.hpp"

#include <breakwater/http.hpp>

#include <boost/beast/http/empty_body.hpp>

#include <algorithm>
#include <set>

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

awaitable<http_response> responds_after(bw::duration delay, unsigned status)
{
    co_await sleep(delay);
    co_return co_await responds(status);
}

bw::call_options for_payment()
{
    beast_http::request<beast_http::empty_body> request{beast_http::verb::post, "/pay", 11};
    request.set("Idempotency-Key", "1");
    return bw::http::options_for(request);
}

} // namespace

TEST_SUITE_BEGIN("http");

TEST_CASE_FIXTURE(world, "408, 425, 429 and most 5xx are retried, and the last response is delivered")
{
    const bw::retry retry{ex, plain_retry(2, 0s)};
    for (const unsigned status :
         {200U, 304U, 400U, 404U, 408U, 409U, 425U, 429U, 500U, 501U, 503U, 505U, 511U, 599U}) {
        int calls = 0;
        CHECK(finish(retry([&] { return ++calls, responds(status); }))->value->result_int() == status);
        const std::set<unsigned> retried{408, 425, 429, 500, 503, 599};
        CHECK(calls == (retried.contains(status) ? 2 : 1));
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

TEST_CASE_FIXTURE(world, "callers who are told the same Retry-After come back spread out, and none early")
{
    const bw::retry retry{ex};
    std::set<bw::duration> retried_at;
    const auto backend = [&](bw::attempt attempt) {
        if (attempt.number == 2)
            retried_at.insert(std::chrono::floor<std::chrono::milliseconds>(time.elapsed()));
        return responds(attempt.number == 1 ? 429 : 200, "2");
    };
    for (int i = 0; i < 50; ++i)
        spawn(retry(backend));
    time.run();
    CHECK(retried_at.size() > 40);
    CHECK(*retried_at.begin() >= 2s);
    CHECK(*retried_at.rbegin() <= 2500ms);
}

TEST_CASE_FIXTURE(world, "a hedge does not send again to a service that has asked for a pause")
{
    int calls = 0;
    CHECK(finish(bw::hedge{ex}([&] { return ++calls, responds(429, "30"); }))->value->result_int() == 429);
    CHECK(calls == 1);
}

TEST_CASE_FIXTURE(world, "Retry-After shortens the open period that it begins")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    start(breaker(responds(429, "1")));
    start(breaker(responds(429, "1")));
    CHECK(start(breaker(responds(200)))->details().retry_after == 1s);
}

TEST_CASE_FIXTURE(world, "a 409 to a duplicate of an idempotent request is not the answer")
{
    const bw::circuit_breaker breaker{ex, {.trip = bw::consecutive_failures{1}}};
    const auto status_of = [&](const bw::pipeline<>& guard, auto backend) {
        return finish(guard(backend, for_payment()))->value->result_int();
    };
    const auto hedged = bw::pipeline_builder{ex}.hedge().circuit_breaker(breaker).build();
    const auto retried = bw::pipeline_builder{ex}.retry().timeout(1s).build();
    SUBCASE("of a hedge, whichever attempt gets it")
    {
        CHECK(status_of(hedged, [](bw::attempt a) {
                  return a.number == 1 ? responds_after(1s, 201) : responds(409);
              }) == 201);
        CHECK(status_of(hedged, [](bw::attempt a) {
                  return responds_after(200ms, a.number == 1 ? 409 : 201);
              }) == 201);
    }
    SUBCASE("of a retry")
    {
        CHECK(status_of(retried, [](bw::attempt a) {
                  return responds_after(a.number == 1 ? 2s : 0s, a.number == 2 ? 409 : 201);
              }) == 201);
    }
    SUBCASE("unless nothing better comes, or it is the only attempt")
    {
        CHECK(status_of(hedged, [](bw::attempt) { return responds_after(200ms, 409); }) == 409);
        CHECK(status_of(retried, [](bw::attempt a) { return responds(a.number == 1 ? 409 : 201); }) == 409);
    }
    CHECK(breaker.state() == circuit_state::closed);
}

TEST_CASE_FIXTURE(world, "a response in a tuple is looked into")
{
    int calls = 0;
    const auto backend = [&]() -> awaitable<std::tuple<error_code, http_response>> {
        http_response reply = co_await responds(++calls == 1 ? 503 : 200, "7");
        co_return std::tuple(error_code(), std::move(reply));
    };
    CHECK(finish(bw::retry{ex, plain_retry(2, 0s)}(backend))->ended_at == 7s);
}

TEST_SUITE_END();
