// One pipeline shared by many threads. ThreadSanitizer is the main judge.

#include "real_time.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

#include <atomic>
#include <deque>
#include <latch>
#include <semaphore>
#include <thread>
#include <vector>

namespace {

constexpr int thread_count = 4;
constexpr int caller_count = 16;

void run_on_threads(const std::vector<asio::io_context*>& contexts)
{
    std::vector<std::jthread> threads;
    threads.reserve(contexts.size());
    for (asio::io_context* context : contexts)
        threads.emplace_back([context] { context->run(); });
}

void run_on_threads(asio::io_context& context)
{
    run_on_threads(std::vector(thread_count, &context));
}

/// Calls take about as long as their deadlines and waits, so that each races with the others.
class stress {
public:
    explicit stress(const asio::any_io_executor& home)
        : breaker_(home, {.trip = bw::consecutive_failures{4},
                          .open_for = 300us,
                          .trial_calls = 2,
                          .trial_lease = 2ms,
                          .wait_for_verdict = true}),
          seats_(home, {.max_concurrent = permits, .max_queued = 8, .max_wait = 500us}),
          guarded_(bw::pipeline_builder{home, "guarded"}
                       .fallback([] { return spare(); })
                       .timeout(20ms)
                       .retry({.max_attempts = 2, .backoff = bw::exponential_backoff{.initial = 200us}})
                       .circuit_breaker(breaker_)
                       .bulkhead(seats_)
                       .timeout(500us)
                       .build()),
          unlimited_(bw::pipeline_builder{home}.circuit_breaker(breaker_).bulkhead(seats_).build()),
          the_rest_(bw::pipeline_builder{home}
                        .cache<int>({.max_entries = 2, .fresh_for = 100us})
                        .hedge({.after = 300us, .max_attempts = 3, .quantile = 0.5})
                        .add(bw::keyed{[home](std::string_view) {
                                           return bw::circuit_breaker{
                                               home,
                                               {.trip = bw::failure_rate{.minimum_calls = 2} |
                                                        bw::slow_call_rate{.window = 1ms},
                                                .open_for = 300us,
                                                .trial_lease = 2ms,
                                                .ramp_up = 1ms}};
                                       },
                                       {.max_keys = 2}})
                        .rate_limiter({.limit = 20'000, .burst = 2, .max_wait = 1ms})
                        .bulkhead({.max_concurrent = 16, .max_queued = 4, .adaptive = bw::adaptive_limit{}})
                        .timeout(500us, {.abandon = true})
                        .chaos({.enabled = true, .fault_rate = 0.2, .delay_rate = 0.2, .delay = 400us})
                        .build()),
          registry_(home)
    {
        registry_.add(guarded_);
        registry_.on_event([this](const bw::event&) { static_cast<void>(registry_.snapshot()); });
        breaker_.on_state_change([this](const bw::state_change& change) {
            CHECK(change.from == heard_);
            heard_ = change.to;
        });
    }

    void start(const asio::any_io_executor& executor)
    {
        asio::co_spawn(executor, make_calls(), must_not_throw);
    }

    void check() const
    {
        CHECK(ended_ == caller_count * calls_each);
        CHECK(values_given_ > 0);
        CHECK(values_given_ == values_taken_);
        CHECK(seats_.running() == 0);
        CHECK(seats_.queued() == 0);
    }

private:
    static constexpr int permits = 6;
    static constexpr int calls_each = 150;

    static awaitable<int> spare()
    {
        co_await pause_for(50us);
        co_return 0;
    }

    static awaitable<int> slow_spare()
    {
        co_await pause_for(450us);
        co_return 0;
    }

    awaitable<int> serve()
    {
        const int turn = turns_++;
        if (++running_ > permits)
            FAIL_CHECK("more calls than permits");
        const std::shared_ptr<void> until_end(nullptr, [this](void*) { --running_; });
        if (turn % 5 != 0)
            co_await pause_for(300us + (turn % 9 * 50us));
        if (turn % 7 == 0)
            throw std::runtime_error("the service failed");
        ++values_given_;
        co_return 1;
    }

    awaitable<void> make_calls()
    {
        const auto call = [this] { return serve(); };
        const auto take = [this](const bw::outcome<int>& result) {
            values_taken_ += result ? result.value() : 0;
        };
        for (int i = 0; i < calls_each; ++i, ++ended_) {
            if (i % 3 == 0) {
                const std::string key = std::to_string(turns_ % 3);
                std::ignore = co_await the_rest_([] { return slow_spare(); }, {.key = key}, bw::as_outcome);
            }
            if (i % 4 == 0) {
                const auto both = co_await bw::gather(guarded_(call), unlimited_(call));
                take(std::get<0>(both));
                take(std::get<1>(both));
            } else if (i % 4 == 1) {
                take(co_await unlimited_(call, bw::as_outcome));
            } else {
                take(co_await guarded_(call, bw::as_outcome));
            }
        }
    }

    bw::circuit_breaker breaker_;
    bw::bulkhead seats_;
    bw::pipeline<int> guarded_;
    bw::pipeline<> unlimited_;
    bw::pipeline<int> the_rest_;
    bw::registry registry_;
    bw::circuit_state heard_ = bw::circuit_state::closed;
    std::atomic<int> turns_ = 0;
    std::atomic<int> running_ = 0;
    std::atomic<int> ended_ = 0;
    std::atomic<int> values_given_ = 0;
    std::atomic<int> values_taken_ = 0;
};

awaitable<void> throws()
{
    co_await asio::this_coro::executor;
    throw std::runtime_error("down");
}

} // namespace

TEST_SUITE_BEGIN("threads");

TEST_CASE("a shared pipeline on a context with four threads")
{
    for (const bool with_strands : {true, false}) {
        asio::io_context context;
        stress load(context.get_executor());
        for (int i = 0; i < caller_count; ++i)
            load.start(with_strands ? asio::any_io_executor(asio::make_strand(context))
                                    : context.get_executor());
        run_on_threads(context);
        load.check();
    }
}

TEST_CASE("a shared pipeline on a thread pool")
{
    asio::thread_pool pool(thread_count);
    stress load(pool.get_executor());
    for (int i = 0; i < caller_count; ++i)
        load.start(i % 2 == 0 ? asio::any_io_executor(asio::make_strand(pool)) : pool.get_executor());
    pool.join();
    load.check();
}

TEST_CASE("a shared pipeline on one context for each thread")
{
    asio::io_context home(1);
    std::deque<asio::io_context> contexts;
    std::vector<asio::io_context*> to_run;
    to_run.reserve(thread_count);
    for (int i = 0; i < thread_count; ++i)
        to_run.push_back(&contexts.emplace_back(1));
    stress load(home.get_executor());
    for (int i = 0; i < caller_count; ++i)
        load.start(to_run.at(static_cast<std::size_t>(i % thread_count))->get_executor());

    auto work = asio::make_work_guard(home);
    SUBCASE("with the breaker's context running") {}
    SUBCASE("with the breaker's context stopping part of the way through")
    {
        asio::co_spawn(home, pause_for(20ms), [&](const std::exception_ptr&) { home.stop(); });
    }
    std::jthread home_thread([&] { home.run(); });
    run_on_threads(to_run);
    work.reset();
    home_thread.join();
    load.check();
}

TEST_CASE("a context with concurrency hint 1 is not believed once a second thread has run it")
{
    asio::io_context context(1);
    const bw::timeout limit{context, 1h};
    bool was_on_strand = false;
    const auto look = [&]() -> awaitable<void> {
        const asio::any_io_executor executor = co_await asio::this_coro::executor;
        was_on_strand = executor != asio::any_io_executor(context.get_executor());
    };
    run_timed(context, limit(look));
    CHECK(!was_on_strand);
    std::jthread([&] { run_timed(context, limit(look)); }).join();
    CHECK(was_on_strand);
    run_timed(context, limit(look));
    CHECK(was_on_strand);
}

TEST_CASE("a stampede from four threads gets exactly the trial slots")
{
    asio::io_context context;
    const bw::circuit_breaker breaker{
        context, {.trip = bw::consecutive_failures{1}, .open_for = 1ns, .trial_calls = 2}};
    asio::co_spawn(context, breaker(throws), [](const std::exception_ptr& thrown) { CHECK(thrown); });
    context.run();
    context.restart();

    std::atomic<int> trials = 0;
    std::atomic<int> refused = 0;
    const auto held = [&]() -> awaitable<void> {
        ++trials;
        for (int waits = 0; trials + refused < 50 && waits < 10'000; ++waits)
            co_await pause_for(1ms);
    };
    for (int i = 0; i < 50; ++i)
        asio::co_spawn(context, breaker(held),
                       [&](const std::exception_ptr& thrown) { refused += thrown ? 1 : 0; });
    run_on_threads(context);
    CHECK(trials == 2);
    CHECK(refused == 48);
    CHECK(breaker.state() == bw::circuit_state::closed);
}

TEST_CASE("a balancer serves four threads while its list changes and its endpoints are ejected")
{
    asio::io_context context;
    const bw::balancer replicas{
        context,
        {"bad", "good"},
        {.affinity = true, .trip = {.minimum_failures = 2}, .open_for = 200us, .longest_open_for = 1ms}};
    const auto guarded = bw::pipeline_builder{context}
                             .retry({.max_attempts = 2,
                                     .backoff = bw::constant_backoff{0s},
                                     .budget = bw::retry_budget::unlimited()})
                             .balancer(replicas)
                             .build();
    const auto attempt = [](bw::attempt current) -> awaitable<bw::error_code> {
        co_await pause_for(20us);
        co_return current.endpoint == "bad" ? asio::error::connection_reset : bw::error_code();
    };
    std::atomic<int> served = 0;
    const auto make_calls = [&]() -> awaitable<void> {
        for (int i = 0; i < 200; ++i) {
            const std::string key = i % 2 == 0 ? std::to_string(i) : "";
            const bw::error_code error = co_await guarded(attempt, {.key = key});
            served += error ? 0 : 1;
            if (i % 10 == 0)
                replicas.set_endpoints({"bad", "good", "passing through " + std::to_string(i)});
            CHECK(replicas.describe().stages.size() == 1);
        }
    };
    for (int i = 0; i < caller_count; ++i)
        asio::co_spawn(context, make_calls(), must_not_throw);
    run_on_threads(context);
    CHECK(served == caller_count * 200);
}

TEST_CASE("unsubscribing waits for a listener that is running")
{
    asio::io_context context;
    const bw::circuit_breaker breaker{context, {.trip = bw::consecutive_failures{1}}};
    std::latch has_begun(1);
    bool has_ended = false;
    const auto listening = breaker.on_state_change([&](const bw::state_change&) {
        has_begun.count_down();
        std::this_thread::sleep_for(20ms);
        has_ended = true;
    });
    asio::co_spawn(context, breaker(throws), [](const std::exception_ptr& thrown) { CHECK(thrown); });
    const std::jthread runner([&] { context.run(); });
    has_begun.wait();
    listening.unsubscribe();
    CHECK(has_ended);
}

TEST_CASE("a context is destroyed while another thread hands permits to its waiters")
{
    asio::io_context home(1);
    const bw::bulkhead seats{home, {.max_concurrent = 1, .max_queued = 99}};
    std::atomic<bool> is_over = false;
    const auto churn = [&]() -> awaitable<void> {
        while (!is_over)
            co_await seats(asio::post(asio::use_awaitable));
    };
    std::jthread churner([&] { run_timed(home, churn()); });
    for (int round = 0; round < 200; ++round) {
        asio::io_context doomed;
        for (int i = 0; i < 8; ++i)
            asio::co_spawn(asio::make_strand(doomed), seats(pause_for(0ms)), must_not_throw);
        for (int steps = round % 30; steps > 0; --steps)
            doomed.poll_one();
    }
    is_over = true;
    churner.join();
    CHECK(seats.running() == 0);
    CHECK(seats.queued() == 0);
}

TEST_CASE("a call that ends on another thread as its caller suspends is delivered once")
{
    asio::io_context context;
    const bw::timeout limit{context, 1min};
    std::atomic<int> delivered = 0;
    const auto brief = []() -> awaitable<int> {
        co_await asio::post(asio::use_awaitable);
        co_return 1;
    };
    const auto caller = [&]() -> awaitable<void> {
        for (int i = 0; i < 5000; ++i)
            delivered += co_await limit(brief);
    };
    for (int i = 0; i < 2; ++i)
        asio::co_spawn(context, caller(), must_not_throw);
    run_on_threads(context);
    CHECK(delivered == 10'000);
}

TEST_CASE("while a pipeline is replaced, each call follows a plan at least as new as the last one's")
{
    asio::io_context context;
    const auto giving = [&](int version) {
        return bw::pipeline_builder{context}
            .fallback([kept = std::make_shared<int>(version)] { return *kept; })
            .chaos({.enabled = true, .fault_rate = 1})
            .build();
    };
    const bw::pipeline<int> guarded = giving(0);
    std::atomic<int> newest = 0;
    std::atomic<int> outdated = 0;
    const auto unreached = []() -> awaitable<int> { co_return -1; };
    const auto caller = [&](bool replaces) -> awaitable<void> {
        for (int i = 1; i <= 3000; ++i) {
            if (replaces) {
                guarded.replace(giving(i));
                newest = i;
            }
            const int at_least = newest;
            const int version = co_await guarded(unreached);
            outdated += version < at_least ? 1 : 0;
        }
    };
    for (int i = 0; i < thread_count; ++i)
        asio::co_spawn(context, caller(i == 0), must_not_throw);
    run_on_threads(context);
    CHECK(newest == 3000);
    CHECK(outdated == 0);
}

TEST_CASE("a key that is slow to make is made once, and holds up no call on a known key")
{
    asio::io_context home;
    std::binary_semaphore has_begun(0);
    std::binary_semaphore may_finish(0);
    std::atomic<int> made = 0;
    const bw::keyed breakers{[&](std::string_view key) {
        if (++made == 2 && key == "slow") {
            has_begun.release();
            CHECK(may_finish.try_acquire_for(10s));
        }
        return bw::circuit_breaker{home};
    }};
    const auto call_on = [&](std::string_view key) {
        asio::io_context context(1);
        run_timed(context, breakers([]() -> awaitable<void> { co_return; }, {.key = key}));
    };
    call_on("known");
    {
        const std::jthread first(call_on, "slow");
        has_begun.acquire();
        const std::jthread second(call_on, "slow");
        const std::jthread updater([&] { CHECK(breakers.all().size() == 2); });
        call_on("known");
        may_finish.release();
    }
    CHECK(made == 2);
}

TEST_SUITE_END();
