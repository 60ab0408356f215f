#include "support/service.hpp"

#include <boost/asio/strand.hpp>

#include <stdexcept>

TEST_SUITE_BEGIN("circuit_breaker");

TEST_CASE_FIXTURE(world, "by default five failures open it for ten seconds, and three trials close it")
{
    const bw::circuit_breaker breaker{ex};
    for (int i = 0; i < 5; ++i) {
        CHECK(breaker.state() == circuit_state::closed);
        CHECK(start(breaker(fails()))->code() == broken);
    }
    time.advance(10s - 1ns);
    CHECK(breaker.state() == circuit_state::open);
    time.advance(1ns);
    for (int i = 0; i < 3; ++i) {
        CHECK(breaker.state() == circuit_state::half_open);
        CHECK(start(breaker(gives(i)))->value == i);
    }
    CHECK(breaker.state() == circuit_state::closed);
}

TEST_CASE_FIXTURE(world, "a success breaks the run of failures")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    for (int i = 0; i < 3; ++i) {
        start(breaker(fails()));
        start(breaker(gives(1)));
    }
    CHECK(breaker.state() == circuit_state::closed);
}

TEST_CASE_FIXTURE(world,
                  "the tripping call gets its own error, and the next is refused without being invoked")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    service backend{*this, failing(1ms)};
    CHECK(finish(breaker(backend.call()))->code() == broken);
    CHECK(finish(breaker(backend.call()))->code() == broken);
    CHECK(start(breaker(backend.call()))->code() == bw::errc::circuit_open);
    CHECK(backend.calls() == 2);
}

TEST_CASE_FIXTURE(world, "a rejection says which policy refused and when to try again")
{
    auto options = small_breaker();
    options.name = "stock breaker";
    const bw::circuit_breaker breaker{ex, options};
    trip(*this, breaker);
    time.advance(3s);
    const auto stock = bw::pipeline_builder{ex, "stock"}.circuit_breaker(breaker).build();
    const auto refused = start(stock([] { return gives(1); }));
    CHECK(refused->details().kind == bw::ending::rejection);
    CHECK(refused->details().policy == "stock breaker");
    CHECK(refused->details().pipeline == "stock");
    CHECK(refused->details().retry_after == 7s);
    CHECK(std::string(bw::error(refused->details()).what())
              .starts_with("stock: stock breaker (try again in 7000 ms) (cause: " + broken.message() +
                           "): circuit open"));
}

TEST_CASE_FIXTURE(world, "the effect of a call is visible as soon as it returns")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    const auto scenario = [&]() -> awaitable<void> {
        for (int i = 0; i < 2; ++i)
            std::ignore = co_await breaker(fails(), bw::as_outcome);
        CHECK(breaker.state() == circuit_state::open);
        co_await sleep(10s);
        co_await breaker(gives(1));
        CHECK(breaker.state() == circuit_state::closed);
    };
    CHECK(!finish(scenario())->code());
}

TEST_CASE_FIXTURE(world, "a stampede gets exactly the trial slots")
{
    auto options = small_breaker();
    options.trial_calls = 2;
    const bw::circuit_breaker breaker{ex, options};
    trip(*this, breaker);
    time.advance(10s);
    service backend{*this, healthy(1s)};
    std::vector<started<>> calls(50);
    for (auto& call : calls)
        call = spawn(breaker(backend.call()));
    time.poll();
    CHECK(backend.calls() == 2);
    CHECK(std::ranges::count_if(calls, [](auto& call) {
              return call->done() && call->code() == bw::errc::circuit_open;
          }) == 48);
    time.advance(1s);
    CHECK(breaker.state() == circuit_state::closed);
}

TEST_CASE_FIXTURE(world, "a successful trial does not free its slot for a further one")
{
    auto options = small_breaker();
    options.trial_calls = 2;
    const bw::circuit_breaker breaker{ex, options};
    trip(*this, breaker);
    time.advance(10s);
    CHECK(start(breaker(gives(1)))->value == 1);
    start(breaker(gives(2, 1s)));
    CHECK(start(breaker(gives(3)))->code() == bw::errc::circuit_open);
}

TEST_CASE_FIXTURE(world, "a failed trial opens it for a full period")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    trip(*this, breaker);
    time.advance(10s);
    CHECK(finish(breaker(fails(3s)))->code() == broken);
    time.advance(9s);
    CHECK(start(breaker(gives(1)))->code() == bw::errc::circuit_open);
    time.advance(1s);
    CHECK(start(breaker(gives(1)))->value == 1);
}

TEST_CASE_FIXTURE(world, "a trial slot comes back")
{
    const error_code not_found = asio::error::not_found;
    auto options = small_breaker();
    options.when = [&](const bw::failure& failure) {
        if (failure.code == asio::error::fault)
            throw std::runtime_error("classifier");
        return failure.code != not_found;
    };
    const bw::circuit_breaker breaker{ex, options};
    trip(*this, breaker);
    time.advance(10s);

    SUBCASE("on an ignored error, each time")
    {
        for (int i = 0; i < 3; ++i)
            CHECK(start(breaker(fails({}, not_found)))->code() == not_found);
    }
    SUBCASE("when the predicate throws")
    {
        CHECK(start(breaker(fails({}, asio::error::fault)))->code() == bw::errc::exception);
    }
    SUBCASE("on cancellation, which reaches the trial")
    {
        service backend{*this, hanging()};
        const auto trial = start(breaker(backend.call()));
        cancel(*trial);
        CHECK(trial->code() == aborted);
        CHECK(backend.cancelled == 1);
    }
    SUBCASE("when the trial's frame is destroyed")
    {
        world doomed;
        CHECK(!doomed.start(breaker(hangs()))->done());
        time.poll();
        doomed.time.poll();
        CHECK(start(breaker(gives(1)))->code() == bw::errc::circuit_open);
    }
    SUBCASE("when an inner policy refuses the trial")
    {
        const bw::bulkhead seats{ex, {.max_concurrent = 1}};
        start(seats(hangs()));
        CHECK(start(breaker(seats(gives(1))))->code() == bw::errc::bulkhead_full);
    }
    CHECK(breaker.state() == circuit_state::half_open);
    CHECK(start(breaker(gives(7)))->value == 7);
    CHECK(breaker.state() == circuit_state::closed);
}

TEST_CASE_FIXTURE(world, "an error that shows a healthy service closes it")
{
    auto options = small_breaker();
    options.healthy_when = [](const bw::failure& failure) { return failure.code == asio::error::not_found; };
    const bw::circuit_breaker breaker{ex, options};
    trip(*this, breaker);
    time.advance(10s);
    CHECK(start(breaker(fails({}, asio::error::not_found)))->code() == asio::error::not_found);
    CHECK(breaker.state() == circuit_state::closed);
}

TEST_CASE_FIXTURE(world, "a hung trial fails when its lease runs out, and its result then changes nothing")
{
    auto options = small_breaker();
    options.trial_lease = 5s;
    const bw::circuit_breaker breaker{ex, options};
    trip(*this, breaker);
    time.advance(10s);
    const auto hung = start(breaker(fails(16s)));
    time.advance(5s - 1ns);
    CHECK(breaker.state() == circuit_state::half_open);
    time.advance(1ns);
    CHECK(breaker.state() == circuit_state::open);
    time.advance(10s);
    const auto second = start(breaker(gives(1, 2s)));
    time.advance(1s);
    CHECK(hung->code() == broken);
    CHECK(start(breaker(gives(1)))->code() == bw::errc::circuit_open);
    time.advance(1s);
    CHECK(second->value == 1);
    CHECK(breaker.state() == circuit_state::closed);
}

TEST_CASE_FIXTURE(world, "a call admitted while closed does not decide a trial")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    const auto old_success = start(breaker(gives(1, 11s)));
    const auto old_failure = start(breaker(fails(11s)));
    trip(*this, breaker);
    time.advance(10s);
    start(breaker(gives(2, 5s)));
    time.advance(1s);
    CHECK(old_success->value == 1);
    CHECK(old_failure->code() == broken);
    CHECK(breaker.state() == circuit_state::half_open);
    CHECK(start(breaker(gives(3)))->code() == bw::errc::circuit_open);
    CHECK(breaker.stale_results() == 2);
}

TEST_CASE_FIXTURE(world, "failures from before it opened do not count once it has closed again")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    start(breaker(fails(20s)));
    start(breaker(fails(20s)));
    trip(*this, breaker);
    time.advance(10s);
    start(breaker(gives(1)));
    time.advance(10s);
    CHECK(breaker.state() == circuit_state::closed);
}

TEST_CASE_FIXTURE(world, "a late failure does not lengthen the open period")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    for (const auto after : {1s, 1s, 1s, 5s})
        start(breaker(fails(after)));
    time.advance(11s);
    CHECK(start(breaker(gives(1)))->value == 1);
}

TEST_CASE_FIXTURE(world, "a trial's success after another's failure is counted as stale")
{
    auto options = small_breaker();
    options.trial_calls = 2;
    const bw::circuit_breaker breaker{ex, options};
    trip(*this, breaker);
    time.advance(10s);
    start(breaker(gives(1, 2s)));
    start(breaker(fails(1s)));
    time.advance(2s);
    CHECK(breaker.state() == circuit_state::open);
    CHECK(breaker.stale_results() == 1);
}

TEST_CASE_FIXTURE(world, "a slot that was granted just before the circuit opened is not used")
{
    auto options = small_breaker();
    options.trial_calls = 2;
    const bw::circuit_breaker breaker{ex, options};
    trip(*this, breaker);
    time.advance(10s);
    service backend{*this, healthy()};
    world elsewhere;
    const auto granted = elsewhere.start(breaker(backend.call()));
    start(breaker(fails()));
    elsewhere.time.poll();
    CHECK(granted->code() == bw::errc::circuit_open);
    CHECK(backend.calls() == 0);
}

TEST_CASE_FIXTURE(world, "cancelled calls are neither failures nor successes")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    service backend{*this, hanging()};
    start(breaker(fails()));
    for (int i = 0; i < 10; ++i)
        cancel(*start(breaker(backend.call())));
    CHECK(backend.cancelled == 10);
    CHECK(breaker.state() == circuit_state::closed);
    start(breaker(fails()));
    CHECK(breaker.state() == circuit_state::open);
}

TEST_CASE_FIXTURE(world, "a call that ends in operation_aborted by itself has failed")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    start(breaker(fails({}, aborted)));
    start(breaker(fails({}, aborted)));
    CHECK(breaker.state() == circuit_state::open);
}

TEST_CASE_FIXTURE(world, "callers who wait for the verdict")
{
    auto options = small_breaker();
    options.wait_for_verdict = true;
    options.max_waiting = 2;
    const bw::circuit_breaker breaker{ex, options};
    trip(*this, breaker);
    time.advance(10s);
    bool heals = true;
    service backend{*this, [&](int number) { return heals ? gives(number, 1s) : fails(1s); }};

    SUBCASE("go on when it closes, and are bounded")
    {
        start(breaker(backend.call()));
        const auto second = start(breaker(backend.call()));
        const auto third = start(breaker(backend.call()));
        CHECK(start(breaker(backend.call()))->code() == bw::errc::circuit_open);
        time.run();
        CHECK(backend.starts == times{10s, 11s, 11s});
        CHECK(second->value == 2);
        CHECK(third->value == 3);
    }
    SUBCASE("are refused when it opens")
    {
        heals = false;
        start(breaker(backend.call()));
        const auto waiting = finish(breaker(backend.call()));
        CHECK(waiting->ended_at == 11s);
        CHECK(waiting->details().retry_after == 10s);
        CHECK(backend.calls() == 1);
    }
    SUBCASE("take a returned slot in order, and can be cancelled")
    {
        const auto trial = start(breaker(hangs()));
        const auto leaves = start(breaker(backend.call()));
        const auto next = start(breaker(gives(20, 1s)));
        cancel(*leaves);
        CHECK(leaves->code() == aborted);
        const auto last = start(breaker(gives(30, 1s)));
        cancel(*trial);
        time.run();
        CHECK(next->ended_at == 11s);
        CHECK(last->ended_at == 12s);
        CHECK(backend.calls() == 0);
    }
}

TEST_CASE_FIXTURE(world, "listeners run on the strand, in order, whatever the others do")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    const auto strand = *breaker.get_executor().target<asio::strand<asio::any_io_executor>>();
    std::vector<std::string> heard;
    started<> from_listener;
    breaker.on_state_change([](const bw::state_change&) { throw std::runtime_error("listener"); });
    const auto listening = breaker.on_state_change([&](const bw::state_change& change) {
        CHECK(strand.running_in_this_thread());
        heard.push_back(std::string(to_string(change.from)) + ">" + std::string(to_string(change.to)));
        if (change.to == circuit_state::open) {
            CHECK(breaker.state() == circuit_state::open);
            from_listener = spawn(breaker(gives(1)));
        }
    });
    trip(*this, breaker);
    CHECK(from_listener->code() == bw::errc::circuit_open);
    time.advance(10s);
    start(breaker(gives(1)));
    listening.unsubscribe();
    trip(*this, breaker);
    CHECK(heard == std::vector<std::string>{"closed>open", "open>half-open", "half-open>closed"});
}

TEST_CASE_FIXTURE(world, "a listener may unsubscribe itself")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    int heard = 0;
    bw::subscription once;
    once = breaker.on_state_change([&](const bw::state_change&) {
        ++heard;
        once.unsubscribe();
    });
    trip(*this, breaker);
    time.advance(10s);
    start(breaker(gives(1)));
    CHECK(heard == 1);
}

TEST_CASE_FIXTURE(world, "with its own context stopped")
{
    asio::io_context stalled;
    time.attach(stalled);
    const bw::circuit_breaker breaker{stalled, small_breaker()};
    const auto stall = [&] { time.pause(stalled); };

    SUBCASE("closed and open calls need no strand")
    {
        stall();
        CHECK(start(breaker(gives(1)))->value == 1);
        trip(*this, breaker);
        CHECK(start(breaker(gives(1)))->code() == bw::errc::circuit_open);
    }
    SUBCASE("no slot is granted, and waiting for one obeys cancellation, deadlines and the lease")
    {
        trip(*this, breaker);
        stall();
        time.advance(10s);
        service backend{*this, healthy()};
        const auto cancelled = start(breaker(backend.call()));
        cancel(*cancelled);
        CHECK(cancelled->code() == aborted);
        CHECK(finish(bw::timeout{ex, 1s}(breaker(backend.call())))->code() == bw::errc::timed_out);
        const auto patient = finish(breaker(backend.call()));
        CHECK(patient->code() == bw::errc::circuit_open);
        CHECK(patient->ended_at == 41s);
        CHECK(backend.calls() == 0);
    }
    SUBCASE("a finished trial's result is not held back")
    {
        trip(*this, breaker);
        time.advance(10s);
        const auto trial = start(breaker(gives(1, 1s)));
        stall();
        time.advance(1s);
        CHECK(trial->value == 1);
        CHECK(breaker.state() == circuit_state::closed);
    }
    SUBCASE("a trial that outlasts its lease has still failed")
    {
        trip(*this, breaker);
        time.advance(10s);
        const auto trial = start(breaker(gives(1, 31s)));
        stall();
        time.advance(31s);
        CHECK(trial->value == 1);
        CHECK(breaker.state() == circuit_state::open);
    }
}

TEST_CASE_FIXTURE(world, "an hour's outage costs the service one trial for each open period")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    service backend{*this, [&](int number) { return time.elapsed() < 1h ? fails() : gives(number); }};
    while (time.elapsed() < 1h) {
        start(breaker(backend.call(), bw::as_outcome));
        time.advance(1s);
    }
    CHECK(backend.calls() == 2 + 359);
    time.advance(1s);
    CHECK(!start(breaker(backend.call()))->code());
}

TEST_SUITE_END();
