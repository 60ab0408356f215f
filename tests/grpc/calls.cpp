// Guarded calls to a real gRPC server on loopback.

#include "real/real_time.hpp"

#include <breakwater/grpc_client.hpp>
#include <breakwater/grpc_server.hpp>

#include <grpcpp/create_channel.h>
#include <grpcpp/server_builder.h>
#include <shop.grpc.pb.h>

#include <mutex>
#include <thread>

namespace {

using grpc::Status;
using stock_reply = bw::grpc::reply<shop::Amount>;

/// A server whose handler runs on gRPC's own threads.
struct grpc_world {
    grpc_world() { start(); }
    grpc_world(const grpc_world&) = delete;
    grpc_world& operator=(const grpc_world&) = delete;
    ~grpc_world() { stop(); }

    void start()
    {
        struct forwarder final : shop::Stock::Service {
            explicit forwarder(grpc_world& to) : world(to) {}
            Status Count(grpc::ServerContext* call, const shop::Item* /*item*/, shop::Amount* amount) override
            {
                amount->set_units(++world.calls);
                return world.handler()(*call);
            }
            grpc_world& world;
        };
        service = std::make_unique<forwarder>(*this);
        grpc::ServerBuilder builder;
        builder.AddListeningPort("127.0.0.1:" + std::to_string(port), grpc::InsecureServerCredentials(),
                                 &port);
        server = builder.RegisterService(service.get()).BuildAndStart();
    }

    void stop()
    {
        if (server)
            server->Shutdown(std::chrono::system_clock::now());
        server.reset();
    }

    using script = std::function<Status(grpc::ServerContext&)>;

    script handler()
    {
        const std::lock_guard lock(mutex);
        return behaviour;
    }

    void behave(script next)
    {
        const std::lock_guard lock(mutex);
        behaviour = std::move(next);
        calls = 0;
    }

    void fail_with(grpc::StatusCode code, const std::string& pushback = {})
    {
        behave([=](grpc::ServerContext& call) {
            if (!pushback.empty())
                call.AddTrailingMetadata("grpc-retry-pushback-ms", pushback);
            return Status(code, "");
        });
    }

    void connect(const grpc::ChannelArguments& arguments = {})
    {
        stub = shop::Stock::NewStub(bw::grpc::make_channel("127.0.0.1:" + std::to_string(port),
                                                           grpc::InsecureChannelCredentials(), arguments));
    }

    auto count()
    {
        if (!stub)
            connect();
        return bw::grpc::unary(*stub, &shop::Stock::Stub::async::Count, item);
    }

    template <class T>
    static T finish_on(asio::io_context& on, awaitable<T> call)
    {
        std::optional<T> result;
        const auto keep = [&]() -> awaitable<void> { result.emplace(co_await std::move(call)); };
        run_timed(on, keep());
        return std::move(result.value());
    }

    template <class T>
    T finish(awaitable<T> call)
    {
        return finish_on(context, std::move(call));
    }

    static std::string header(const grpc::ServerContext& call, const char* name)
    {
        const auto found = call.client_metadata().find(name);
        return found == call.client_metadata().end()
                   ? "none"
                   : std::string(found->second.data(), found->second.size());
    }

    asio::io_context context;
    bw::retry retry{context, {.backoff = bw::constant_backoff{1ms}}};
    std::mutex mutex;
    script behaviour = [](grpc::ServerContext&) { return Status::OK; };
    std::atomic<int> calls = 0;
    int port = 0;
    std::unique_ptr<shop::Stock::Service> service;
    std::unique_ptr<grpc::Server> server;
    std::unique_ptr<shop::Stock::Stub> stub;
    shop::Item item;
};

} // namespace

TEST_CASE_FIXTURE(grpc_world,
                  "each status is retried, or counts against the service, as gRPC's documents advise")
{
    struct rule {
        grpc::StatusCode code;
        int attempts;
        bool counts;
    };
    for (const rule each : {rule{grpc::UNAVAILABLE, 3, true}, rule{grpc::DEADLINE_EXCEEDED, 3, true},
                            rule{grpc::INTERNAL, 1, true}, rule{grpc::UNKNOWN, 1, true},
                            rule{grpc::RESOURCE_EXHAUSTED, 1, true}, rule{grpc::NOT_FOUND, 1, false},
                            rule{grpc::INVALID_ARGUMENT, 1, false}, rule{grpc::PERMISSION_DENIED, 1, false},
                            rule{grpc::ABORTED, 1, false}}) {
        CAPTURE(each.code);
        fail_with(each.code);
        const bw::circuit_breaker breaker{context, {.trip = bw::consecutive_failures{each.attempts}}};
        const auto guarded = bw::pipeline_builder{context}.retry(retry).circuit_breaker(breaker).build();
        CHECK(finish(guarded(count())).status.error_code() == each.code);
        CHECK(calls == each.attempts);
        CHECK((breaker.state() == bw::circuit_state::open) == each.counts);

        int attempts = 0;
        finish(retry([&]() -> awaitable<Status> {
            ++attempts;
            co_return Status(each.code, "");
        }));
        CHECK(attempts == each.attempts);
    }
}

TEST_CASE_FIXTURE(grpc_world, "a server's pushback is obeyed")
{
    for (const auto code : {grpc::UNAVAILABLE, grpc::RESOURCE_EXHAUSTED}) {
        fail_with(code, "100");
        const auto began = bw::clock_type::now();
        finish(retry(count()));
        CHECK(calls == 3);
        CHECK(bw::clock_type::now() - began >= 200ms);
    }
    for (const char* no : {"-1", "junk"}) {
        fail_with(grpc::UNAVAILABLE, no);
        finish(retry(count()));
        CHECK(calls == 1);
    }
}

TEST_CASE_FIXTURE(grpc_world, "gRPC's own retries do not multiply ours")
{
    // gRPC 1.82 hangs if jitter takes its own backoff below a millisecond.
    grpc::ChannelArguments arguments;
    arguments.SetServiceConfigJSON(
        R"({"methodConfig": [{"name": [{"service": "shop.Stock"}], "retryPolicy": {"maxAttempts": 3,
        "initialBackoff": "0.01s", "maxBackoff": "0.01s", "backoffMultiplier": 1, "retryableStatusCodes": ["UNAVAILABLE"]}}]})");
    fail_with(grpc::UNAVAILABLE);
    stub = shop::Stock::NewStub(grpc::CreateCustomChannel("127.0.0.1:" + std::to_string(port),
                                                          grpc::InsecureChannelCredentials(), arguments));
    finish(retry(count()));
    CHECK(calls == 9);

    fail_with(grpc::UNAVAILABLE);
    connect(arguments);
    finish(retry(count()));
    CHECK(calls == 3);
}

TEST_CASE_FIXTURE(grpc_world,
                  "each attempt passes on its time, its number, its priority and the caller's metadata")
{
    asio::io_context theirs;
    behave([&](grpc::ServerContext& call) {
        const bw::call_options wary = bw::grpc::options_from(theirs, call);
        CHECK(wary.deadline > bw::now(theirs) + 20s);
        CHECK(wary.deadline < bw::now(theirs) + 31s);
        CHECK(!wary.priority.is_set());
        CHECK(!wary.trace);
        CHECK(bw::grpc::options_from(theirs, call, {.trust_headers = true}).trace.traceparent() == "parent");
        CHECK(bw::grpc::options_from(theirs, call, {.trust_headers = true}).priority == bw::priority::low);
        CHECK(header(call, "grpc-previous-rpc-attempts") ==
              (calls == 1 ? "none" : std::to_string(calls - 1)));
        CHECK(header(call, "user") == "ann");
        return calls < 3 ? Status(grpc::UNAVAILABLE, "") : Status::OK;
    });
    connect();
    const auto as_ann = [](grpc::ClientContext& call) { call.AddMetadata("user", "ann"); };
    const auto guarded = bw::pipeline_builder{context}.retry(retry).timeout(30s).build();
    const auto call = bw::grpc::unary(*stub, &shop::Stock::Stub::async::Count, item, as_ann);
    CHECK(finish(guarded(call, {.priority = bw::priority::low, .trace = bw::trace_context("", "parent")}))
              .message.units() == 3);
}

TEST_CASE_FIXTURE(grpc_world, "cancellation reaches the server, as does the end of the caller's context")
{
    std::atomic<int> cancelled = 0;
    behave([&](grpc::ServerContext& call) {
        if (calls == 2)
            return Status::OK;
        for (int i = 0; i < 10'000 && !call.IsCancelled(); ++i)
            std::this_thread::sleep_for(1ms);
        cancelled += call.IsCancelled() ? 1 : 0;
        return Status::CANCELLED;
    });
    CHECK(finish(bw::hedge(context, {.after = 500ms})(count())).message.units() == 2);
    CHECK(finish(bw::timeout(context, 500ms)(count(), bw::as_outcome)).has_value() == false);
    {
        asio::io_context brief;
        asio::co_spawn(brief, bw::pipeline<>()(count()),
                       [](const std::exception_ptr&, const stock_reply&) { FAIL("it ended"); });
        while (calls < 4)
            brief.run_for(1ms);
    }
    for (int i = 0; i < 5000 && cancelled < 3; ++i)
        std::this_thread::sleep_for(1ms);
    CHECK(cancelled == 3);
}

TEST_CASE_FIXTURE(grpc_world,
                  "calls fail fast while the server is stopped, and are served again once it has restarted")
{
    const auto guarded = bw::standard_pipeline(
        context, "stock", {.retry = {.backoff = bw::constant_backoff{1ms}}, .open_for = 200ms});
    CHECK(finish(guarded(count())).status.ok());
    stop();
    CHECK(finish(guarded(count())).status.error_code() == grpc::UNAVAILABLE);
    bw::error_code last;
    for (int i = 0; i < 20 && !last; ++i)
        if (const auto ended = finish(guarded(count(), bw::as_outcome)); !ended)
            last = ended.error();
    CHECK(last == bw::errc::circuit_open);

    start();
    const auto restarted = bw::clock_type::now();
    for (int in_a_row = 0; in_a_row < 20; std::this_thread::sleep_for(5ms)) {
        const auto ended = finish(guarded(count(), bw::as_outcome));
        in_a_row = ended && ended.value().status.ok() ? in_a_row + 1 : 0;
        REQUIRE(bw::clock_type::now() - restarted < 15s);
    }
}

TEST_CASE_FIXTURE(grpc_world, "a server's endings become statuses that its callers understand")
{
    const auto serving = [&](const std::function<awaitable<Status>(asio::io_context&)>& handler) {
        behave([handler](grpc::ServerContext& call) {
            asio::io_context own;
            return finish_on(own, bw::grpc::serve(bw::pipeline<>(), call, [&] { return handler(own); }));
        });
        return finish(retry(count()));
    };
    const auto throwing = [](bw::error_code code) {
        return [code](asio::io_context&) -> awaitable<Status> {
            co_await asio::this_coro::executor;
            throw boost::system::system_error(code, "a secret");
        };
    };
    CHECK(serving(throwing(asio::error::connection_reset)).status.error_code() == grpc::UNAVAILABLE);
    CHECK(calls == 3);
    const stock_reply bug = serving(throwing(asio::error::invalid_argument));
    CHECK(bug.status.error_code() == grpc::INTERNAL);
    CHECK(bug.status.error_message() == "Invalid argument");
    CHECK(serving(throwing(bw::errc::overloaded)).advice == bw::retry_advice::try_elsewhere);
    CHECK(calls == 1);

    const stock_reply used_up = serving([](asio::io_context& own) {
        return bw::retry(own, {.backoff = bw::constant_backoff{1ms}})(
            []() -> awaitable<Status> { co_return Status(grpc::UNAVAILABLE, ""); });
    });
    CHECK(used_up.advice == bw::retry_advice::do_not_retry);
    CHECK(calls == 1);
}
