// The recipes of the manual, against a pretend database and a pretend API.

#include <breakwater/breakwater.hpp>

#include <boost/asio/append.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include <algorithm>
#include <array>
#include <functional>

namespace asio = boost::asio;
namespace bw = breakwater;
using namespace std::chrono_literals;

// [database_result]
struct query_result {
    std::string sqlstate = "00000"; // empty if the connection failed
    int rows = 0;
};

template <>
struct breakwater::result_traits<query_result> {
    static bw::error_code error(const query_result& result)
    {
        return result.sqlstate == "00000" ? bw::error_code() : bw::errc::bad_result;
    }

    // Worth another attempt: a lost connection, a deadlock, a lack of resources and a shutdown.
    static bool is_permanent(const query_result& result)
    {
        const std::string kind = result.sqlstate.substr(0, 2);
        return !kind.empty() && kind != "08" && kind != "40" && kind != "53" && kind != "57";
    }
};
// [database_result]

namespace {

std::atomic<int> queries = 0;

query_result run_transaction(const std::string& sql)
{
    const bool is_first = ++queries % 2 == 1;
    if (sql.starts_with("SELECT"))
        return is_first ? query_result{""} : query_result{.rows = 3};
    return {is_first ? "40P01" : ""};
}

asio::awaitable<bool> use_database(asio::any_io_executor ex, asio::thread_pool& pool)
{
    // [database]
    // After a serialization failure or a deadlock, the database is well and has undone the transaction.
    const auto was_undone = [](const bw::failure& why) {
        const auto* result = why.value.get_if<query_result>();
        return result && (result->sqlstate == "40001" || result->sqlstate == "40P01");
    };
    const auto database = bw::pipeline_builder{ex, "orders"}
                              .circuit_breaker(bw::standard_breaker_options({.healthy_when = was_undone}))
                              .bulkhead({.max_concurrent = 4, .max_queued = 100})
                              .build();
    const auto reads = bw::pipeline_builder{ex, "reads"}.timeout(5s).retry().add(database).build();
    const auto writes =
        bw::pipeline_builder{ex, "writes"}.timeout(5s).retry({.when = was_undone}).add(database).build();

    const auto transaction = [&pool](const std::string& sql) {
        return [&pool, sql] { return bw::blocking(pool, [sql] { return run_transaction(sql); }); };
    };
    const query_result found = co_await reads(transaction("SELECT id FROM orders"));
    const query_result added = co_await writes(transaction("INSERT INTO orders VALUES (7)"));
    // [database]
    co_return found.rows == 3 && added.sqlstate.empty() && queries == 4;
}

struct not_found : std::runtime_error {
    using runtime_error::runtime_error;
};

asio::awaitable<bool> use_throwing_driver(asio::any_io_executor ex)
{
    // [exceptions]
    const auto is_answer = [](const bw::failure& why) { return why.threw<not_found>(); };
    const auto users = bw::standard_pipeline(
        ex, "users", {.retry = {.when = std::not_fn(is_answer)}, .healthy_when = is_answer});
    // [exceptions]
    int calls = 0;
    const auto look_up = [&]() -> asio::awaitable<void> {
        ++calls;
        throw not_found("no such user");
        co_return;
    };
    for (int i = 0; i < 30; ++i)
        std::ignore = co_await users(look_up, bw::as_outcome);
    co_return calls == 30;
}

/// Stands for a library that calls back on a thread of its own.
struct mail_library {
    void send(const std::string& text, std::move_only_function<void(bool)> on_done)
    {
        asio::post(threads,
                   [on_done = std::move(on_done), is_sent = !text.empty()]() mutable { on_done(is_sent); });
    }

    asio::thread_pool threads{1};
};

// [callback]
asio::awaitable<void> send_mail(mail_library& library, std::string text)
{
    const auto start = [&](auto handler) {
        // The work guard keeps run() from returning before the library has called back.
        auto work = asio::make_work_guard(handler);
        library.send(text, [handler = std::move(handler), work](bool is_sent) mutable {
            const bw::error_code error = is_sent ? bw::error_code() : asio::error::connection_reset;
            asio::post(work.get_executor(), asio::append(std::move(handler), error));
        });
    };
    co_await asio::async_initiate<const asio::use_awaitable_t<>, void(bw::error_code)>(start,
                                                                                       asio::use_awaitable);
}
// [callback]

asio::awaitable<bool> use_callbacks(asio::any_io_executor ex, mail_library& library)
{
    const std::string text = "hello";
    // [callback_use]
    const auto mail = bw::pipeline_builder{ex, "mail"}.bulkhead().timeout(5s, {.abandon = true}).build();
    const auto sent = co_await mail([&library, text] { return send_mail(library, text); }, bw::as_outcome);
    // [callback_use]
    co_return sent.has_value();
}

asio::awaitable<int> geocode()
{
    co_return 1;
}

asio::awaitable<bool> use_quota(asio::any_io_executor ex)
{
    // [quota]
    // The provider allows 600 calls in any minute.
    const auto maps = bw::pipeline_builder{ex, "maps"}
                          .cache<int>({.fresh_for = 1h})
                          .timeout(10s)
                          .retry()
                          .rate_limiter({.limit = 590, .per = 1min, .burst = 10, .max_wait = 5s})
                          .timeout(2s)
                          .build();
    const int place = co_await maps(geocode, {.key = "10 High Street"});
    // [quota]
    co_return place == 1;
}

} // namespace

int main()
{
    asio::io_context context(1);
    asio::thread_pool pool(4);
    mail_library library;
    const auto ex = context.get_executor();
    std::array results{asio::co_spawn(ex, use_database(ex, pool), asio::use_future),
                       asio::co_spawn(ex, use_throwing_driver(ex), asio::use_future),
                       asio::co_spawn(ex, use_callbacks(ex, library), asio::use_future),
                       asio::co_spawn(ex, use_quota(ex), asio::use_future)};
    context.run();
    return std::ranges::all_of(results, &std::future<bool>::get) ? 0 : 1;
}
