#include "real/real_time.hpp"
#include "support/valkey_server.hpp"

#include <breakwater/fleet.hpp>

#include <optional>
#include <vector>

namespace {

/// Instances in one process, which share a token a second.
struct slow_quota {
    void join(int instances, int burst, bw::duration max_wait)
    {
        boost::redis::config store;
        store.addr = {"127.0.0.1", server.port()};
        for (int i = 0; i < instances; ++i) {
            const bw::fleet fleet{
                context, store, {.heartbeat = 100ms, .store_timeout = 5s, .assumed_instances = instances}};
            limiters.push_back(bw::rate_limiter{
                context, {.limit = 1, .burst = burst, .max_wait = max_wait, .fleet = fleet}});
        }
        context.run_for(1s);
    }

    /// Why a call through that instance was refused, if it was.
    std::optional<bw::failure> call(std::size_t instance)
    {
        try {
            run_beside_others(context, limiters.at(instance)([]() -> awaitable<void> { co_return; }));
            return std::nullopt;
        } catch (const bw::error& refused) {
            return refused.details();
        }
    }

    int admitted_of(int calls, std::size_t instance)
    {
        int admitted = 0;
        for (int i = 0; i < calls; ++i)
            admitted += call(instance) ? 0 : 1;
        return admitted;
    }

    valkey_server server;
    asio::io_context context{1};
    std::vector<bw::rate_limiter> limiters;
};

} // namespace

TEST_SUITE_BEGIN("slow_quota");

TEST_CASE_FIXTURE(slow_quota, "a call waits for tokens that the store has, but not for those that it lacks")
{
    join(2, 40, 500ms);
    context.run_for(3s);
    // Beyond its batch of 10, the store has gathered at least 3.
    CHECK(admitted_of(13, 0) == 13);
    const auto began = bw::clock_type::now();
    CHECK(admitted_of(40, 0) < 20);
    CHECK(bw::clock_type::now() - began < 5s);
}

TEST_CASE_FIXTURE(slow_quota,
                  "a few calls elsewhere, just before the store is lost, leave an instance a share")
{
    join(2, 12, 0s);
    context.run_for(3s);
    CHECK(admitted_of(3, 0) == 3);
    context.run_for(400ms);
    server.kill();
    while (limiters[1].describe().stages[0].reaches_fleet.value())
        context.run_one();
    CHECK(admitted_of(20, 1) < 20);
    CHECK(call(1).value().retry_after.value() < 6s);
}

TEST_SUITE_END();
