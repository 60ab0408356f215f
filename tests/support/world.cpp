#include "world.hpp"

#include <boost/asio/strand.hpp>

#include <cstdlib>
#include <string_view>

namespace {

std::string_view route()
{
    const char* chosen = std::getenv("ROUTE"); // NOLINT(concurrency-mt-unsafe): nothing sets it
    return chosen ? chosen : "serial";
}

// Keeps `co_spawn` from throwing out of `run()` on older Boost, when cancelled on its way to complete.
awaitable<void> record_ending(awaitable<void> call, std::shared_ptr<call_record> record)
{
    try {
        co_await std::move(call);
    } catch (...) {
        record->exception = std::current_exception();
    }
    co_await asio::this_coro::throw_if_cancelled(false);
}

// Has no executor of its own, so that a cancellation reaches the coroutine before `emit` returns.
struct on_end {
    using cancellation_slot_type = asio::cancellation_slot;
    cancellation_slot_type get_cancellation_slot() const noexcept { return record->signal.slot(); }

    void operator()(const std::exception_ptr& exception) const
    {
        ++record->endings;
        record->ended_at = time->elapsed();
        if (exception)
            record->exception = exception;
    }

    std::shared_ptr<call_record> record;
    const bw::testing::virtual_time* time;
};

} // namespace

error_code call_record::code() const
{
    REQUIRE(endings == 1);
    try {
        if (exception)
            std::rethrow_exception(exception);
        return {};
    } catch (const system_error& thrown) {
        return thrown.code();
    } catch (...) {
        return bw::errc::exception;
    }
}

bw::failure call_record::details() const
{
    REQUIRE(exception);
    try {
        std::rethrow_exception(exception);
    } catch (const bw::error& thrown) {
        return thrown.details();
    }
}

world::world() : context(route() == "serial" ? 1 : 2), ex(context.get_executor())
{
    if (route() == "strand")
        ex = asio::make_strand(context);
}

void world::cancel(call_record& call)
{
    asio::post(ex, [&call] { call.cancel(); });
    time.poll();
}

void world::spawn_recorded(awaitable<void> call, const std::shared_ptr<call_record>& record)
{
    asio::co_spawn(ex, record_ending(std::move(call), record), on_end{record, &time});
}

void world::advance_until_done(const call_record& call)
{
    while (!call.done() && time.advance_to_next_timer()) {
    }
    REQUIRE(call.endings == 1);
}
