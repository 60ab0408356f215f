#include "support/resources.hpp"
#include "unruly_server.hpp"

#include <boost/asio/strand.hpp>

namespace {

using client = std::function<awaitable<void>(asio::io_context&, unruly_server&)>;

awaitable<void> then_close(awaitable<void> scenario, unruly_server& server)
{
    const std::shared_ptr<void> until_end(nullptr, [&](void*) { server.close(); });
    co_await std::move(scenario);
}

/// Over TCP and TLS, in place and on a strand. Returns only when every connection has closed.
void against(const std::function<conduct(int)>& choose, const client& scenario)
{
    for (const bool uses_tls : {false, true}) {
        for (const int hint : {1, 2}) {
            CAPTURE(uses_tls);
            CAPTURE(hint);
            asio::io_context context(hint);
            unruly_server server(context, uses_tls, choose);
            run_timed(context, then_close(scenario(context, server), server));
        }
    }
}

} // namespace

TEST_SUITE_BEGIN("sockets");

TEST_CASE("a refused connection is reported at once, and trips the breaker")
{
    against([](int) { return conduct::answer; },
            [](asio::io_context& context, unruly_server& server) -> awaitable<void> {
                server.close();
                const auto guarded = bw::pipeline_builder{context}.circuit_breaker().timeout(1min).build();
                for (int i = 0; i < 6; ++i) {
                    const auto reply = co_await guarded([&] { return server.get(); }, bw::as_outcome);
                    CHECK(reply.error() ==
                          (i < 5 ? bw::error_code(asio::error::connection_refused) : bw::errc::circuit_open));
                }
            });
}

TEST_CASE("a reset in mid-body is retried on a new stream")
{
    against([](int number) { return number < 3 ? conduct::reset_mid_body : conduct::answer; },
            [](asio::io_context& context, unruly_server& server) -> awaitable<void> {
                const auto guarded = bw::pipeline_builder{context}
                                         .retry({.backoff = bw::constant_backoff{1ms}})
                                         .timeout(1min)
                                         .build();
                const std::string body = co_await guarded([&] { return server.get(); });
                CHECK(body == "hello");
                CHECK(server.accepted() == 3);
            });
}

TEST_CASE("a server that never answers, never shakes hands or drips bytes is cut off at the deadline")
{
    for (const conduct how : {conduct::never_answer, conduct::never_handshake, conduct::drip}) {
        against([how](int) { return how; },
                [](asio::io_context& context, unruly_server& server) -> awaitable<void> {
                    const bw::timeout limit{context, 100ms};
                    const auto began = bw::clock_type::now();
                    const auto reply = co_await limit(server.get(), bw::as_outcome);
                    const auto took = bw::clock_type::now() - began;
                    CHECK(reply.error() == bw::errc::timed_out);
                    CHECK((took >= 100ms && took < 10s));
                });
    }
}

TEST_CASE("10,000 timeouts leave no descriptor or memory behind")
{
    asio::io_context context;
    unruly_server plain(context, false, [](int) { return conduct::never_answer; });
    unruly_server secure(context, true, [](int) { return conduct::never_handshake; });
    const bw::timeout limit{context, 5ms};
    int running = 0;
    int timeouts = 0;
    const auto start = [&](int number) {
        asio::any_io_executor executor = context.get_executor();
        if (number % 2 == 0)
            executor = asio::make_strand(context);
        ++running;
        asio::co_spawn(executor, limit((number % 5 == 0 ? secure : plain).get()),
                       [&](const std::exception_ptr& thrown, const std::string&) {
                           --running;
                           CHECK_THROWS_WITH(std::rethrow_exception(thrown), doctest::Contains("timed out"));
                           ++timeouts;
                       });
    };
    const auto batches = [&](int count) -> awaitable<void> {
        for (int batch = 0; batch < count; ++batch) {
            for (int number = 0; number < 100; ++number)
                start(number);
            for (int calm = 0; calm < 3;) {
                co_await pause_for(1ms);
                calm = running + plain.open_connections() + secure.open_connections() == 0 ? calm + 1 : 0;
            }
            plain.requests.clear();
        }
    };
    const auto scenario = [&]() -> awaitable<void> {
        co_await batches(10);
        const auto descriptors = open_descriptors();
        const auto heap = heap_in_use();
        co_await batches(100);
        CHECK(timeouts == 11'000);
        CHECK(open_descriptors() == descriptors);
        // Less than the smallest block for each timeout; the slack is for the allocator's caches.
        CHECK(heap_in_use() < heap + (10'000 * std::size_t{24}));
    };
    run_timed(context, then_close(then_close(scenario(), plain), secure));
}

TEST_SUITE_END();
