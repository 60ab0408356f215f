// Guarded calls from code that is not a coroutine: a handler, a future, and cancellation.

#include <breakwater/async_call.hpp>
#include <breakwater/timeout.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_future.hpp>

#include <iostream>

namespace asio = boost::asio;
namespace bw = breakwater;
using namespace std::chrono_literals;

namespace {

asio::awaitable<double> fetch_price()
{
    co_return 9.99;
}

} // namespace

int main()
{
    asio::io_context context(1);
    double shown = 0;
    bw::error_code ending;

    // [handler]
    const bw::timeout limit{context, 2s};
    bw::async_call(context, limit, fetch_price, [&](std::exception_ptr thrown, double price) {
        if (!thrown)
            shown = price;
    });
    // [handler]

    // [future]
    std::future<bw::outcome<double>> price =
        bw::async_call(context, limit, fetch_price, {.repeatable = false}, bw::as_outcome, asio::use_future);
    // [future]

    // [cancel]
    asio::steady_timer timer(context, 1h);
    asio::cancellation_signal stop;
    bw::async_call(context, limit, timer.async_wait(asio::deferred), bw::as_outcome,
                   asio::bind_cancellation_slot(stop.slot(), [&](const bw::outcome<void>& waited) {
                       if (!waited)
                           ending = waited.error(); // asio::error::operation_aborted
                   }));
    stop.emit(asio::cancellation_type::terminal);
    // [cancel]

    context.run();
    std::cout << "price: " << shown << ", wait: " << ending.message() << '\n';
    return shown == 9.99 && price.get().value() == 9.99 && ending == asio::error::operation_aborted ? 0 : 1;
}
