#include "support/service.hpp"

TEST_SUITE_BEGIN("trace_context");

TEST_CASE_FIXTURE(world, "calls inside a call inherit its request id, and events show it")
{
    const bw::registry registry{ex};
    const auto inner = registry.add(
        bw::pipeline_builder{ex, "stock"}.retry(plain_retry(2, 1s)).timeout(1h, {.abandon = true}).build());
    std::vector<std::string> lines;
    registry.on_event([&](const bw::event& happened) { lines.push_back(to_string(happened)); });
    std::vector<std::string> seen;
    const auto attempt = [&](bw::attempt current) {
        seen.emplace_back(current.trace ? current.trace->request_id() : "none");
        return current.number == 1 ? fails() : gives(1);
    };
    const auto handler = [&]() -> awaitable<int> {
        co_await bw::gather(inner(attempt));
        co_await inner(attempt, {.trace = bw::trace_context("own")});
        co_return (co_await bw::current_context()).trace().request_id() == "outer" ? 1 : 0;
    };
    CHECK(finish(bw::pipeline<>()(handler, {.trace = bw::trace_context("outer")}))->value == 1);
    finish(inner(attempt));
    CHECK(seen == std::vector<std::string>{"outer", "outer", "own", "own", "none", "none"});
    CHECK(lines.at(0).ends_with("retrying in 1s [request outer]"));
    CHECK(lines.at(2).ends_with("retrying in 1s"));
}

TEST_CASE("a request id that could forge a header is refused")
{
    CHECK_THROWS_AS(bw::trace_context("a\r\nHost: b"), std::invalid_argument);
    CHECK_THROWS_AS(bw::trace_context(std::string(513, 'a')), std::invalid_argument);
    CHECK(!bw::trace_context(""));
}

TEST_SUITE_END();
