// Each mistake, chosen by a macro, must give one short error. With none chosen, this compiles.

#include <breakwater/breakwater.hpp>

#include <functional>
#include <memory>
#include <string>

namespace asio = boost::asio;
namespace bw = breakwater;

asio::awaitable<int> fetch(std::string url);

struct reply {
    int status;
};

template <>
struct breakwater::result_traits<reply> {
#ifdef TRAIT_NOT_STATIC
    bw::error_code error(const reply& got);
#else
    static bw::error_code error(const reply& got);
#endif
#ifdef TRAIT_NOT_CONST
    static bool is_permanent(reply& got);
#endif
};

asio::awaitable<reply> query();

asio::awaitable<int> use(bw::circuit_breaker breaker, [[maybe_unused]] bw::retry retry, std::string url)
{
    auto named = [url] { return fetch(url); };
    auto move_only = [owned = std::make_unique<std::string>(url)] { return fetch(*owned); };
    int value = co_await breaker(named);
    value += co_await breaker(std::ref(move_only));
#if defined(NOT_A_COROUTINE)
    value = co_await breaker([] { return 7; });
#elif defined(READY_MADE_RETRY)
    value = co_await retry(fetch(url));
#elif defined(READY_MADE_PIPELINE)
    value = co_await bw::pipeline<>()(fetch(url));
#elif defined(NAMED_AWAITABLE)
    auto ready = fetch(url);
    value = co_await breaker(ready);
#elif defined(MOVE_ONLY_CALL)
    value = co_await breaker(move_only);
#elif defined(WRONG_FALLBACK)
    const auto guarded = bw::pipeline_builder{breaker.get_executor()}.fallback(url).build();
    value = co_await guarded(named);
#elif defined(WRONG_FALLBACK_SOURCE)
    const bw::fallback<int> spare{[url] { return url; }};
#elif defined(OPTIONS_LAST)
    value = co_await breaker(named, bw::as_outcome, {.repeatable = false});
#elif defined(NOT_A_POOL)
    asio::thread_pool pool;
    value = co_await breaker([&] { return bw::blocking(pool.get_executor(), [] { return 7; }); });
#elif defined(BLOCKING_WITH_ARGUMENT)
    asio::thread_pool pool;
    value = co_await breaker([&] { return bw::blocking(pool, [](int row) { return row; }); });
#endif
    const reply got = co_await breaker(query);
    co_return value + got.status;
}
