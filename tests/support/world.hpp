#pragma once

#include <breakwater/breakwater.hpp>
#include <breakwater/testing.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <doctest/doctest.h>

#include <functional>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

namespace asio = boost::asio;
namespace bw = breakwater;
using namespace std::chrono_literals;

using asio::awaitable;
using boost::system::error_code;
using boost::system::system_error;
using bw::circuit_state;
using bw::testing::sleep;

template <class Rep, class Period>
struct doctest::StringMaker<std::chrono::duration<Rep, Period>> {
    static String convert(std::chrono::duration<Rep, Period> value)
    {
        return (std::to_string(std::chrono::duration<double, std::milli>(value).count()) + "ms").c_str();
    }
};

/// The mock service's usual error, and the one that cancellation gives.
inline const error_code broken = asio::error::connection_reset;
inline const error_code aborted = asio::error::operation_aborted;

/// How a spawned coroutine has ended, apart from its value.
struct call_record {
    asio::cancellation_signal signal;
    int endings = 0;
    bw::duration ended_at{};
    std::exception_ptr exception;

    bool done() const { return endings != 0; }
    void cancel(asio::cancellation_type type = asio::cancellation_type::terminal) { signal.emit(type); }

    /// The code of what it threw, or no error.
    error_code code() const;

    /// The detail of the `bw::error` that it threw.
    bw::failure details() const;
};

template <class T>
struct typed_record : call_record {
    std::optional<bw::detail::stored<T>> value;
};

template <class T = int>
using started = std::shared_ptr<typed_record<T>>;

/// A context on virtual time. The ROUTE environment variable chooses the callers' executor, so that every
/// test runs over each way into a cancellation scope: "serial", "strand" or "default".
struct world {
    world();

    /// Spawns `call` but runs nothing.
    template <class T>
    started<T> spawn(awaitable<T> call)
    {
        auto record = std::make_shared<typed_record<T>>();
        spawn_recorded(keep_value(std::move(call), record), record);
        return record;
    }

    /// Runs `call` as far as it goes without time passing.
    template <class T>
    started<T> start(awaitable<T> call)
    {
        auto record = spawn(std::move(call));
        time.poll();
        return record;
    }

    /// Advances until `call` has ended, and no further.
    template <class T>
    started<T> finish(awaitable<T> call)
    {
        auto record = start(std::move(call));
        advance_until_done(*record);
        return record;
    }

    void cancel(call_record& call);

    asio::io_context context;
    bw::testing::virtual_time time{context};
    asio::any_io_executor ex;

private:
    template <class T>
    static awaitable<void> keep_value(awaitable<T> call, started<T> record)
    {
        if constexpr (std::is_void_v<T>) {
            co_await std::move(call);
            record->value.emplace();
        } else {
            record->value.emplace(co_await std::move(call));
        }
    }

    void spawn_recorded(awaitable<void> call, const std::shared_ptr<call_record>& record);
    void advance_until_done(const call_record& call);
};
