// What a call must not do, counted by standing in for the C library's and the unwinder's functions.

#include "real_time.hpp"

#include <breakwater/testing.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>

#include <array>
#include <cstddef>

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

namespace {

long allocations = 0;
long throws = 0;

} // namespace

extern "C" {

void* __libc_malloc(std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size)
{
    ++allocations;
    return __libc_malloc(size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size)
{
    ++allocations;
    return __libc_memalign(alignment, size);
}

_Unwind_Reason_Code _Unwind_RaiseException(_Unwind_Exception* exception) // NOLINT(readability-inconsistent-*)
{
    static const auto real =
        reinterpret_cast<decltype(&_Unwind_RaiseException)>(::dlsym(RTLD_NEXT, "_Unwind_RaiseException"));
    ++throws;
    return real(exception);
}
}

namespace {

awaitable<int> ready()
{
    co_return 1;
}

awaitable<int> suspends()
{
    co_await asio::post(asio::use_awaitable);
    co_return 1;
}

awaitable<int> fails()
{
    co_await asio::this_coro::cancellation_state;
    throw std::runtime_error("down");
}

bw::pipeline<int> five(asio::io_context& context)
{
    return bw::pipeline_builder{context}
        .fallback(0, {.when = [](const bw::failure&) { return false; }})
        .retry({.max_attempts = 1})
        .circuit_breaker({.trip = bw::consecutive_failures{1000}})
        .bulkhead()
        .timeout(1h)
        .build();
}

/// How much `counter` grows over 100 calls, after a few to warm up.
template <class Call>
long growth(const asio::any_io_executor& executor, const long& counter, Call call)
{
    long grown = -1;
    const auto scenario = [&]() -> awaitable<void> {
        long before = 0;
        for (int i = 0; i < 110; ++i) {
            before = i == 10 ? counter : before;
            try {
                std::ignore = co_await call();
            } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): only the count matters
            }
        }
        grown = counter - before;
    };
    asio::cancellation_signal signal;
    asio::co_spawn(executor, scenario(), asio::bind_cancellation_slot(signal.slot(), must_not_throw));
    auto& context = static_cast<asio::io_context&>(asio::query(executor, asio::execution::context));
    context.restart();
    context.run();
    return grown;
}

/// From here on, any system call but leaving or reading the clock kills the process.
void forbid_system_calls()
{
    std::array<sock_filter, 5> rules{{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    }};
    const sock_fprog program{rules.size(), rules.data()};
    if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        ::_exit(2);
}

} // namespace

TEST_CASE("in the steady state on a serial executor a call allocates nothing")
{
    asio::io_context context(1);
    const bw::registry registry{context};
    const auto guarded = five(context);
    const auto observed = registry.add(bw::pipeline_builder{context, "observed"}
                                           .add(bw::standard_pipeline(context, ""))
                                           .rate_limiter({.limit = 9999})
                                           .build());
    const bw::keyed per_host{[&](std::string_view) { return bw::circuit_breaker{context}; }};
    const bw::call_options with_key{.key = "a-host-with-a-long-name.example.com"};
    const bw::balancer replicas{context, {"a", "b", "c"}, {.affinity = true}};
    const bw::circuit_breaker open{context};
    open.force_open();
    for (const asio::any_io_executor& executor :
         {asio::any_io_executor(context.get_executor()), asio::any_io_executor(asio::make_strand(context))}) {
        CHECK(growth(executor, allocations, [&] { return guarded(ready); }) == 0);
        CHECK(growth(executor, allocations, [&] { return observed(ready); }) == 0);
        CHECK(growth(executor, allocations, [&] { return per_host(ready, with_key); }) == 0);
        CHECK(growth(executor, allocations, [&] { return replicas(ready); }) == 0);
        CHECK(growth(executor, allocations, [&] { return replicas(ready, with_key); }) == 0);
        CHECK(growth(executor, allocations, [&] { return guarded(suspends); }) ==
              growth(executor, allocations, suspends));
        CHECK(growth(executor, allocations, [&] { return open(ready, bw::as_outcome); }) == 0);
    }
    CHECK(growth(context.get_executor(), allocations, fails) >= 100);
}

TEST_CASE("in the steady state a call makes no system call")
{
    const auto scenario = [](bw::pipeline<int> guarded) -> awaitable<void> {
        co_await guarded(ready);
        forbid_system_calls();
        for (int i = 0; i < 10'000; ++i)
            co_await guarded(ready);
        ::_exit(0);
    };
    const pid_t child = ::fork();
    if (child == 0) {
        asio::io_context context(1);
        run_timed(context, scenario(five(context)));
        ::_exit(1);
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    CHECK(status == 0);
}

TEST_CASE("a failure costs one throw more than the bare one, and none more as an outcome")
{
    for (const int hint : {1, 2}) {
        asio::io_context context(hint);
        const auto guarded = five(context);
        const long bare = growth(context.get_executor(), throws, fails);
        CHECK(bare == 200);
        CHECK(growth(context.get_executor(), throws, [&] { return guarded(fails); }) == bare + 100);
        CHECK(growth(context.get_executor(), throws, [&] { return guarded(fails, bw::as_outcome); }) == bare);
    }
}

TEST_CASE("a long call keeps nothing for the abandoned calls inside it that have ended")
{
    asio::io_context context(1);
    bw::testing::virtual_time time{context};
    const bw::timeout limit{context, 1ms, {.abandon = true}};
    const auto deaf = []() -> awaitable<void> {
        co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
        co_await bw::testing::sleep(2ms);
    };
    const auto bytes_kept = [&]() -> awaitable<long> {
        long before = 0;
        for (int i = 0; i < 5100; ++i) {
            before = i == 100 ? static_cast<long>(::mallinfo2().uordblks) : before;
            std::ignore = co_await limit(deaf, bw::as_outcome);
        }
        co_return static_cast<long>(::mallinfo2().uordblks) - before;
    };
    CHECK(time.run(bw::bulkhead{context}(bytes_kept)) < 5000);
}

TEST_CASE("the time that nested calls take grows in proportion to their depth")
{
    asio::io_context context(1);
    const auto guarded = bw::pipeline_builder{context}.circuit_breaker().timeout(1h).build();
    const std::function<awaitable<int>(int)> nest = [&](int depth) {
        return depth == 0 ? ready() : guarded([&nest, depth] { return nest(depth - 1); });
    };
    const auto processor_time = [&](int depth, int times) {
        const std::clock_t began = std::clock();
        for (int i = 0; i < times; ++i) {
            asio::co_spawn(context, nest(depth),
                           [](const std::exception_ptr& thrown, int /*value*/) { must_not_throw(thrown); });
            context.restart();
            context.run();
        }
        return std::clock() - began;
    };
    // The same number of calls. If each looked at all those around it, the deep ones would take 100 times as
    // long.
    CHECK(processor_time(20'000, 1) < 10 * processor_time(200, 100));
}
