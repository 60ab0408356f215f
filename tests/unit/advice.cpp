// What a service says about another attempt, and attempts that have sent nothing.

#include "support/service.hpp"

#include <breakwater/http.hpp>

#include <set>

namespace {

struct advised_world : world {
    /// Every attempt fails with this header.
    auto failing_with(const char* header)
    {
        return [this, header](bw::attempt current) { return refuse(header, current); };
    }

    awaitable<bw::http::response> refuse(const char* header, bw::attempt current)
    {
        tried.emplace_back(current.endpoint);
        bw::http::response reply(boost::beast::http::status::service_unavailable, 11);
        reply.set(header, "true");
        co_return reply;
    }

    /// The first `unsent` attempts fail before they send, and the rest after.
    auto sending_after(int unsent)
    {
        return [this, unsent](bw::attempt current) {
            tried.emplace_back(current.endpoint);
            if (current.number <= unsent)
                current.unsent.set();
            return fails(1ms);
        };
    }

    std::vector<std::string> tried;
    bw::balancer replicas{ex, {"a", "b", "c"}};
};

} // namespace

TEST_SUITE_BEGIN("advice");

TEST_CASE_FIXTURE(
    advised_world,
    "a service that has used up its retries is neither retried nor hedged, and counts as failing")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    const auto call = failing_with(bw::http::retries_used_up_header);
    const auto guarded =
        bw::pipeline_builder{ex}.retry().hedge().circuit_breaker(breaker).balancer(replicas).build();
    finish(guarded(call));
    finish(bw::retry(ex)([&] { return guarded(call); }));
    CHECK(tried.size() == 2);
    CHECK(breaker.state() == circuit_state::open);
}

TEST_CASE_FIXTURE(advised_world,
                  "a call that was shed goes once, and at once, to a replica that it has not tried")
{
    const auto call = failing_with(bw::http::overloaded_header);
    const auto guarded = bw::pipeline_builder{ex}.retry().hedge().balancer(replicas).build();
    CHECK(finish(guarded(call))->ended_at == 0s);
    CHECK(std::set(tried.begin(), tried.end()).size() == 2);
    CHECK(tried.size() == 2);

    finish(guarded(call, {.repeatable = false}));
    CHECK(tried.size() == 3);

    replicas.set_endpoints({"only"});
    for (int i = 0; i < 10; ++i)
        CHECK(finish(guarded(call))->value.value().result_int() == 503);
    CHECK(tried.size() == 13);
    CHECK(finish(guarded(call))->code() == bw::errc::circuit_open);
}

TEST_CASE_FIXTURE(advised_world, "a call that is not repeatable is retried only while it has sent nothing")
{
    auto stack = bw::pipeline_builder{ex};
    stack.retry(plain_retry(5, 1ms));
    SUBCASE("in place") {}
    SUBCASE("as a task")
    {
        stack.timeout(1s, {.abandon = true});
    }
    finish(stack.build()(sending_after(2), {.repeatable = false}));
    CHECK(tried.size() == 3);
}

TEST_CASE_FIXTURE(advised_world, "an abandoned attempt may yet send, so it is not retried")
{
    const auto guarded =
        bw::pipeline_builder{ex}.retry(plain_retry(5, 1ms)).timeout(1s, {.abandon = true}).build();
    const auto call = [this](bw::attempt current) {
        tried.emplace_back();
        current.unsent.set();
        return current.number == 1 ? fails() : deaf(gives(1, 10s));
    };
    finish(guarded(call, {.repeatable = false}));
    CHECK(tried.size() == 2);
    time.run();
}

TEST_CASE_FIXTURE(advised_world,
                  "a balancer moves an attempt that sent nothing to each other replica, but not for ever")
{
    CHECK(finish(replicas(sending_after(100), {.repeatable = false}))->code() == broken);
    CHECK(std::multiset(tried.begin(), tried.end()) == std::multiset<std::string>{"a", "b", "c"});

    std::vector<std::string> many;
    for (char name = 'd'; name <= 'z'; ++name)
        many.emplace_back(1, name);
    replicas.set_endpoints(many);
    finish(replicas(sending_after(100)));
    CHECK(tried.size() == 3 + 8);
}

TEST_CASE_FIXTURE(world, "a failure says whether retries were used up, or would have been but for the budget")
{
    const auto is_used_up = [&](const bw::retry_options& options) {
        const auto guarded = bw::pipeline_builder{ex}
                                 .fallback([](const bw::failure& why) { return why.retries_used_up ? 1 : 0; })
                                 .retry(options)
                                 .build();
        return finish(guarded([] { return fails(); }))->value == 1;
    };
    CHECK(is_used_up({}));
    CHECK(is_used_up({.budget = bw::retry_budget({.ratio = 0, .allowance = 0, .per_second = 0})}));
    CHECK(!is_used_up({.max_attempts = 1}));
}

TEST_SUITE_END();
