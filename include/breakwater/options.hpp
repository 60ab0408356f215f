#pragma once

#include <breakwater/detail/build_check.hpp>

#include <boost/asio/any_io_executor.hpp>

#include <concepts>
#include <cstdint>
#include <limits>
#include <utility>

namespace breakwater {

namespace asio = boost::asio;

class option_visitor;

/// A number of things as an option. Takes any integer type, so a negative value is refused, not wrapped.
class count {
public:
    template <std::integral Integer>
    constexpr count(Integer value) noexcept
        : value_(std::cmp_greater(value, most) ? most : static_cast<std::int64_t>(value))
    {
    }

    constexpr std::int64_t get() const noexcept { return value_; }

private:
    static constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
    std::int64_t value_;
};

/// For `max_attempts`, when a deadline or a budget is to end the retries instead.
inline constexpr count unlimited = std::numeric_limits<std::int64_t>::max();

/// The first argument of a policy: an executor, or an execution context such as an `io_context`.
class executor_arg {
public:
    template <std::convertible_to<asio::any_io_executor> Executor>
    executor_arg(const Executor& executor) : executor_(executor)
    {
    }

    template <std::derived_from<asio::execution_context> Context>
    executor_arg(Context& context) : executor_(context.get_executor())
    {
    }

    const asio::any_io_executor& get() const noexcept { return executor_; }

private:
    asio::any_io_executor executor_;
};

} // namespace breakwater
