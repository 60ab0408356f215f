// Types whose failures must never pass for successes. This file leaves out `breakwater/http.hpp` on purpose.

#include "support/service.hpp"

#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>

#include <stdexcept>
#include <version>

#ifdef __cpp_lib_expected
#include <expected>
#endif

namespace {

enum class rpc_status { ok, unavailable, not_found, cancelled };

template <class T>
awaitable<T> yields(T value, bw::duration after = {})
{
    co_await gives(0, after);
    co_return value;
}

template <class T>
int attempts_for(world& in, T value)
{
    int calls = 0;
    in.finish(bw::retry{in.ex, plain_retry(2, 0s)}([&] { return ++calls, yields(value); }));
    return calls;
}

} // namespace

template <>
struct bw::result_traits<rpc_status> {
    static error_code error(rpc_status status) { return status == rpc_status::ok ? error_code() : broken; }
    static bool is_permanent(rpc_status status) { return status == rpc_status::not_found; }
};

TEST_SUITE_BEGIN("result_types");

TEST_CASE_FIXTURE(world, "a Beast response is understood in a file that does not include http.hpp")
{
    namespace beast_http = boost::beast::http;
    CHECK(attempts_for(*this, beast_http::response<beast_http::string_body>(
                                  beast_http::status::service_unavailable, 11)) == 2);
}

TEST_CASE_FIXTURE(world, "a tuple that begins with an exception is a failure")
{
    CHECK(attempts_for(*this, std::tuple(std::make_exception_ptr(std::runtime_error("down")), 0)) == 2);
    CHECK(attempts_for(*this, std::tuple(std::exception_ptr(), 0)) == 1);
}

#ifdef __cpp_lib_expected
TEST_CASE_FIXTURE(world, "a std::expected with an error of any type is a failure")
{
    CHECK(attempts_for(*this, std::expected<int, std::string>(std::unexpect, "down")) == 2);
    CHECK(attempts_for(*this, std::expected<void, int>(std::unexpect, 0)) == 2);
    CHECK(attempts_for(*this, std::expected<rpc_status, int>(rpc_status::unavailable)) == 2);
    CHECK(attempts_for(*this, std::expected<int, std::string>(1)) == 1);

    using with_code = std::expected<int, std::error_code>;
    CHECK(finish(bw::timeout{ex, 1s}(yields(with_code(1), 2s)))->value->error() == bw::errc::timed_out);
}
#endif

TEST_CASE_FIXTURE(world, "a std::system_error gives its own code")
{
    const auto backend = []() -> awaitable<int> {
        co_await gives(0);
        throw std::system_error(std::make_error_code(std::errc::connection_refused));
    };
    const auto call = finish(bw::circuit_breaker{ex}(backend, bw::as_outcome));
    CHECK(call->value->error() == boost::system::errc::connection_refused);
}

TEST_CASE("a std::error_code can be compared with errc")
{
    const std::error_code code = make_error_code(bw::errc::timed_out);
    CHECK((code == bw::errc::timed_out));
    CHECK((bw::errc::circuit_open != code));
}

TEST_CASE_FIXTURE(world, "a failing value that a timeout causes becomes timed_out, by hand and in a pipeline")
{
    const bw::circuit_breaker breaker{ex, small_breaker()};
    const bw::timeout limit{ex, 1s};
    const auto backend = []() -> awaitable<rpc_status> {
        try {
            co_await hangs();
        } catch (const system_error&) { // NOLINT(bugprone-empty-catch): it says so in its result
        }
        co_return rpc_status::cancelled;
    };
    CHECK(finish(breaker(limit(backend)))->code() == bw::errc::timed_out);
    CHECK(finish(bw::pipeline_builder{ex}.circuit_breaker(breaker).timeout(limit).build()(backend))->code() ==
          bw::errc::timed_out);
    CHECK(breaker.state() == circuit_state::open);
}

TEST_CASE_FIXTURE(world, "a permanent failure")
{
    const auto not_found = [] { return yields(rpc_status::not_found, 150ms); };
    SUBCASE("is not retried")
    {
        CHECK(attempts_for(*this, rpc_status::not_found) == 1);
    }
    SUBCASE("shows a breaker a healthy service")
    {
        const bw::circuit_breaker breaker{ex, small_breaker()};
        for (int i = 0; i < 3; ++i) {
            finish(breaker(fails()));
            finish(breaker(not_found));
        }
        CHECK(breaker.state() == circuit_state::closed);
    }
    SUBCASE("is answered by a fallback")
    {
        CHECK(finish(bw::fallback{rpc_status::ok}(not_found))->value == rpc_status::ok);
    }
    SUBCASE("starts no more hedges, but one that is running may still succeed")
    {
        int calls = 0;
        const bw::hedge hedge{ex, {.max_attempts = 5}};
        CHECK(finish(hedge([&] { return ++calls == 1 ? not_found() : yields(rpc_status::ok, 1s); }))->value ==
              rpc_status::ok);
        CHECK(calls == 2);
    }
    SUBCASE("evicts a cached value")
    {
        const bw::cache<rpc_status> cache{ex, {.fresh_for = 0s}};
        finish(cache(yields(rpc_status::ok), {.key = "a"}));
        CHECK(finish(cache(not_found, {.key = "a"}))->value == rpc_status::not_found);
        CHECK(finish(cache(yields(rpc_status::unavailable), {.key = "a"}))->value == rpc_status::unavailable);
    }
}

TEST_CASE_FIXTURE(world, "an optional that holds a failure is that failure")
{
    CHECK(attempts_for(*this, std::optional(rpc_status::unavailable)) == 2);
    CHECK(attempts_for(*this, std::optional(rpc_status::not_found)) == 1);
    CHECK(attempts_for(*this, std::optional(rpc_status::ok)) == 1);
    CHECK(attempts_for(*this, std::optional<rpc_status>()) == 1);
}

TEST_SUITE_END();
