// Each mistake with async_call, chosen by a macro, must give one short error. With none chosen, this
// compiles.

#include <breakwater/async_call.hpp>
#include <breakwater/retry.hpp>

namespace asio = boost::asio;
namespace bw = breakwater;

asio::awaitable<int> count_stock();

void start(const asio::any_io_executor& ex, const bw::retry& retry)
{
    const auto handler = [](const std::exception_ptr&, int) {};
    bw::async_call(ex, retry, count_stock, handler);
#if defined(WRONG_HANDLER)
    bw::async_call(ex, retry, count_stock, [](int) {});
#elif defined(WRONG_OUTCOME_HANDLER)
    bw::async_call(ex, retry, count_stock, bw::as_outcome, handler);
#elif defined(NOT_AN_EXECUTOR)
    bw::async_call(7, retry, count_stock, handler);
#elif defined(NOT_A_CALL)
    bw::async_call(ex, retry, [] { return 7; }, handler);
#endif
}
