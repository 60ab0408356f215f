#include <breakwater/async_call.hpp>
#include <breakwater/testing.hpp>
#include <breakwater/timeout.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/cobalt/op.hpp>
#include <boost/cobalt/spawn.hpp>
#include <boost/cobalt/task.hpp>
#include <doctest/doctest.h>

TEST_SUITE_BEGIN("cobalt");

namespace {

namespace asio = boost::asio;
namespace bw = breakwater;
namespace cobalt = boost::cobalt;
using namespace std::chrono_literals;

asio::awaitable<int> seven_after(bw::duration wait)
{
    co_await bw::testing::sleep(wait);
    co_return 7;
}

struct cobalt_caller {
    cobalt_caller() { cobalt::this_thread::set_executor(context.get_executor()); }
    ~cobalt_caller() { cobalt::this_thread::set_executor(asio::system_executor()); }

    cobalt::task<int> value_after(bw::duration wait)
    {
        co_return co_await bw::async_call(context, limit, seven_after(wait), cobalt::use_op);
    }

    cobalt::task<bw::error_code> code_after(bw::duration wait)
    {
        const bw::outcome<int> outcome =
            co_await bw::async_call(context, limit, seven_after(wait), bw::as_outcome, cobalt::use_op);
        co_return outcome ? bw::error_code() : outcome.error();
    }

    template <class T>
    void start(cobalt::task<T> task, T& result)
    {
        cobalt::spawn(context, std::move(task),
                      asio::bind_cancellation_slot(signal.slot(),
                                                   [this, &result](std::exception_ptr exception, T value) {
                                                       thrown = std::move(exception);
                                                       result = value;
                                                   }));
        time.poll();
    }

    asio::io_context context{1};
    bw::testing::virtual_time time{context};
    bw::timeout limit{context, 5s};
    asio::cancellation_signal signal;
    std::exception_ptr thrown;
};

} // namespace

TEST_CASE_FIXTURE(cobalt_caller, "use_op gives the value, or throws the policy's error")
{
    int value = 0;
    start(value_after(1s), value);
    time.run();
    CHECK(value == 7);

    start(value_after(9s), value);
    time.run();
    REQUIRE(thrown);
    CHECK_THROWS_AS(std::rethrow_exception(thrown), bw::error);
}

TEST_CASE_FIXTURE(cobalt_caller, "cancelling the task cancels the call")
{
    bw::error_code code;
    start(code_after(1s), code);
    signal.emit(asio::cancellation_type::terminal);
    time.poll();
    CHECK(code == asio::error::operation_aborted);
}

TEST_SUITE_END();
