// Contexts that stall, fork, or take no locks.

#include "real_time.hpp"

#include <boost/asio/detached.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include <array>
#include <deque>
#include <set>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

namespace {

using local_socket = asio::local::stream_protocol::socket;

/// Reads a reply in several steps, as a protocol does.
awaitable<void> read_reply(local_socket& from)
{
    for (char byte = 0; byte != '.';)
        co_await asio::async_read(from, asio::buffer(&byte, 1), asio::use_awaitable);
}

/// Notes the first random number that a call is given.
struct drawing_stage : bw::stage {
    drawing_stage() : stage("drawing") {}
    bw::step enter(bw::call_context& call) override { return drawn = call.random(), bw::step::inward; }

    double drawn = 0;
};

} // namespace

TEST_SUITE_BEGIN("contexts");

TEST_CASE("replies that came while a handler blocked the loop are delivered, and open no breaker")
{
    constexpr int calls = 300; // more than the reactor takes in one turn
    asio::io_context context(1);
    const bw::circuit_breaker breaker{context};
    const auto guarded = bw::pipeline_builder{context}.circuit_breaker(breaker).timeout(500ms).build();
    std::deque<std::array<local_socket, 2>> connections;
    int delivered = 0;
    for (int i = 0; i < calls; ++i) {
        auto& ends = connections.emplace_back(std::array{local_socket(context), local_socket(context)});
        asio::local::connect_pair(ends[0], ends[1]);
        asio::co_spawn(context, guarded([&ends] { return read_reply(ends[0]); }),
                       [&](const std::exception_ptr& thrown) { delivered += thrown ? 0 : 1; });
    }
    context.poll();
    asio::post(context, [&] {
        for (auto& ends : connections)
            asio::write(ends[1], asio::buffer("ok.", 3));
        std::this_thread::sleep_for(800ms);
    });
    context.run();
    CHECK(delivered == calls);
    CHECK(breaker.state() == bw::circuit_state::closed);
}

TEST_CASE("processes that were forked after a policy was made have different jitter")
{
    asio::io_context context(1);
    const auto stage = std::make_shared<drawing_stage>();
    const auto guarded = bw::pipeline_builder{context}.circuit_breaker().add(stage).build();
    std::array<int, 2> pipe{};
    REQUIRE(::pipe(pipe.data()) == 0);
    std::set<double> drawn;
    for (int worker = 0; worker < 3; ++worker) {
        context.notify_fork(asio::io_context::fork_prepare);
        const pid_t child = ::fork();
        context.notify_fork(child == 0 ? asio::io_context::fork_child : asio::io_context::fork_parent);
        if (child == 0) {
            run_timed(context, guarded([] { return pause_for(0s); }));
            ::_exit(::write(pipe[1], &stage->drawn, sizeof(double)) == sizeof(double) ? 0 : 1);
        }
        double number = 0;
        REQUIRE(::read(pipe[0], &number, sizeof(number)) == sizeof(number));
        drawn.insert(number);
        ::waitpid(child, nullptr, 0);
    }
    CHECK(drawn.size() == 3);
    ::close(pipe[0]);
    ::close(pipe[1]);
}

TEST_CASE("a context that takes no locks is known to be serial")
{
    for (const int hint : {BOOST_ASIO_CONCURRENCY_HINT_UNSAFE, BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO}) {
        asio::io_context context(hint);
        const asio::any_io_executor plain = context.get_executor();
        const auto call = [&]() -> awaitable<void> {
            const asio::any_io_executor inside = co_await asio::this_coro::executor;
            CHECK((inside == plain));
        };
        run_timed(context, bw::timeout{context, 1s}(call));
    }
}

TEST_CASE("two contexts that take no locks can share a bulkhead with a queue")
{
    asio::io_context owner;
    const bw::bulkhead seats{owner, {.max_concurrent = 1, .max_queued = 100}};
    std::array<int, 2> served{};
    const auto work = [&](int& count) {
        asio::io_context context(BOOST_ASIO_CONCURRENCY_HINT_UNSAFE);
        for (int i = 0; i < 30; ++i)
            asio::co_spawn(context, seats(pause_for(100us)),
                           [&](const std::exception_ptr& thrown) { count += thrown ? 0 : 1; });
        context.run();
    };
    {
        const std::jthread other(work, std::ref(served[1]));
        work(served[0]);
    }
    CHECK(served == std::array{30, 30});
}

TEST_CASE("work that a call leaves on its strand does not hold up later calls")
{
    asio::io_context context(2);
    const bw::timeout limit{context, 1s};
    std::vector<asio::any_io_executor> kept;
    const auto keeps_its_executor = [&]() -> awaitable<void> {
        const asio::any_io_executor own = co_await asio::this_coro::executor;
        CHECK(std::ranges::count(kept, own) == 0);
        kept.push_back(own);
    };
    for (int i = 0; i < 5; ++i)
        run_timed(context, limit(keeps_its_executor));
    CHECK(kept.size() == 5);
}

TEST_SUITE_END();
