// The helpers for a server, on virtual time.

#include "support/service.hpp"

#include <breakwater/http_server.hpp>

namespace {

using boost::beast::http::status;

struct server_world : world {
    static awaitable<bw::http::response> answer(status code, const char* header = nullptr)
    {
        bw::http::response reply(code, 11);
        if (header)
            reply.set(header, "true");
        co_return reply;
    }

    template <class Handler>
    bw::http::response serve(Handler handler, const bw::call_options& options = {})
    {
        return finish(bw::http::serve(door, handler, options))->value.value();
    }

    static bool has(const bw::http::response& reply, const char* header) { return reply.count(header) != 0; }

    bw::pipeline<> door;
};

} // namespace

TEST_SUITE_BEGIN("http_server");

TEST_CASE_FIXTURE(server_world,
                  "a request's headers give its options only if they are trusted, and are not junk")
{
    const auto options_for = [&](const char* time, const char* rank, bool trusts = true) {
        boost::beast::http::fields headers;
        headers.set("X-Envoy-Expected-Rq-Timeout-Ms", time);
        headers.set("Breakwater-Priority", rank);
        return bw::http::options_from(ex, headers, {.trust_headers = trusts});
    };
    CHECK(options_for("250", "low").deadline == bw::now(ex) + 250ms);
    CHECK(options_for("250", "low").priority == bw::priority::low);
    CHECK(options_for("250", "critical", false).deadline == bw::never);
    CHECK(!options_for("250", "critical", false).priority.is_set());
    for (const char* junk : {"", "0", "-5", "1.5", "5 ms", "soon", "99999999999999999999"}) {
        CHECK(options_for(junk, junk).deadline == bw::never);
        CHECK(!options_for(junk, junk).priority.is_set());
    }
}

TEST_CASE_FIXTURE(server_world, "a trusted request gives its trace context, without any part that is junk")
{
    boost::beast::http::fields headers;
    headers.set("Traceparent", "parent");
    headers.set("X-Request-Id", std::string(1000, 'x'));
    const bw::trace_context given = bw::http::options_from(ex, headers, {.trust_headers = true}).trace;
    CHECK(given.traceparent() == "parent");
    CHECK(given.request_id().empty());
    CHECK(!bw::http::options_from(ex, headers).trace);
}

TEST_CASE_FIXTURE(server_world, "each ending becomes its status")
{
    const auto after = [](awaitable<int> call) -> awaitable<bw::http::response> {
        co_await std::move(call);
        co_return bw::http::response(status::ok, 11);
    };
    CHECK(serve([&] { return after(gives(1)); }).result() == status::ok);
    CHECK(serve([&] { return after(fails()); }).result() == status::bad_gateway);
    CHECK(serve([&] { return after(fails({}, asio::error::invalid_argument)); }).result() ==
          status::internal_server_error);
    CHECK(serve([&] { return after(hangs()); }, {.deadline = bw::now(ex) + 1s}).result() ==
          status::gateway_timeout);

    const bw::circuit_breaker breaker{ex, small_breaker()};
    trip(*this, breaker);
    time.advance(500ms);
    const bw::http::response refused = serve([&] { return after(breaker(gives(1))); });
    CHECK(refused.result() == status::service_unavailable);
    CHECK(std::string(refused["Retry-After"]) == "10");
    CHECK(!has(refused, bw::http::retries_used_up_header));

    door = bw::pipeline_builder{ex}.rate_limiter({.limit = 1, .per = 100ms}).build();
    serve([] { return answer(status::ok); });
    const bw::http::response limited = serve([] { return answer(status::ok); });
    CHECK(limited.result() == status::too_many_requests);
    CHECK(std::string(limited["Retry-After"]) == "1");
}

TEST_CASE_FIXTURE(server_world, "a handler does not start once its time has run out")
{
    bool has_started = false;
    const auto handler = [&] {
        has_started = true;
        return answer(status::ok);
    };
    CHECK(serve(handler, {.deadline = bw::now(ex)}).result() == status::gateway_timeout);
    CHECK(!has_started);
}

TEST_CASE_FIXTURE(server_world, "a response says so if a call inside the handler has used up its retries")
{
    const bw::retry retry{ex, plain_retry(3, 1ms)};
    const auto calling = [&](status inner, status own, const char* header = nullptr) {
        return serve([&]() -> awaitable<bw::http::response> {
            co_await bw::gather(retry([&] { return answer(inner, header); }));
            co_return co_await answer(own);
        });
    };
    const char* const used_up = bw::http::retries_used_up_header;
    CHECK(has(calling(status::internal_server_error, status::bad_gateway), used_up));
    CHECK(has(calling(status::bad_gateway, status::bad_gateway, used_up), used_up));
    CHECK(!has(calling(status::internal_server_error, status::ok), used_up));
    CHECK(!has(calling(status::ok, status::bad_gateway), used_up));

    const bw::http::response passed_on =
        serve([] { return answer(status::service_unavailable, bw::http::overloaded_header); });
    CHECK(has(passed_on, used_up));
    CHECK(!has(passed_on, bw::http::overloaded_header));
}

TEST_SUITE_END();
