// The ways to learn that a call was refused: an exception, an outcome, or the call's own result type.

#include <breakwater/circuit_breaker.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/system/result.hpp>

#include <iostream>

namespace asio = boost::asio;
namespace bw = breakwater;

namespace {

asio::awaitable<int> count_stock()
{
    co_return 42;
}

asio::awaitable<boost::system::result<int>> try_count_stock()
{
    co_return bw::error_code(asio::error::connection_refused);
}

asio::awaitable<int> count_refusals(bw::circuit_breaker breaker)
{
    int refusals = 0;
    const auto first = co_await breaker(try_count_stock); // an error in a result is a failure, and opens it
    std::cout << first.error().message() << '\n';

    // [errors]
    try {
        co_await breaker(count_stock);
    } catch (const bw::error& error) { // a boost::system::system_error
        std::cout << error.details().policy << " refused: " << error.code().message() << '\n';
        ++refusals;
    }

    const bw::outcome<int> outcome = co_await breaker(count_stock, bw::as_outcome);
    if (!outcome && outcome.error() == bw::errc::circuit_open)
        ++refusals;

    const boost::system::result<int> result = co_await breaker(try_count_stock);
    if (result.error() == bw::errc::circuit_open)
        ++refusals;
    // [errors]
    co_return refusals;
}

} // namespace

int main()
{
    asio::io_context context(1);
    const bw::circuit_breaker breaker{context, {.trip = bw::consecutive_failures{1}}};
    auto refusals = asio::co_spawn(context, count_refusals(breaker), asio::use_future);
    context.run();
    return refusals.get() == 3 ? 0 : 1;
}
