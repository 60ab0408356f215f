#pragma once

#include <breakwater/detail/result_questions.hpp>
#include <breakwater/errc.hpp>
#include <breakwater/grpc_status.hpp>
#include <breakwater/http_status.hpp>
#include <breakwater/outcome.hpp>
#include <breakwater/retry_advice.hpp>
#include <breakwater/time.hpp>

#include <concepts>
#include <exception>
#include <optional>
#include <system_error>
#include <tuple>

namespace boost::beast::http {
template <bool IsRequest, class Body, class Fields>
class message; // NOLINT(readability-redundant-declaration): Beast's header is slow to compile
}

namespace grpc {
class Status; // NOLINT(readability-redundant-declaration,readability-identifier-naming): likewise
}

namespace breakwater {

/// Says which values of `T` are failures. Specialise it for a type of your own, with:
///
///     static error_code error(const T&);                     // no error for a good value
///     static std::optional<duration> retry_after(const T&);  // optional: the service's own hint
///     static bool is_permanent(const T&);                    // optional: the service answered "no"
///     static bool is_conflict(const T&);                     // optional: see has_idempotency_key
///     static retry_advice advice(const T&);                  // optional: it has asked for no more attempts
///
/// A type that is a vessel for errors also has:
///
///     static constexpr bool carries_error = true;
///     static T from_error(error_code);                       // optional: without it, our errors are thrown
///     static void set_error(T&, error_code);                 // optional: keeps the rest of the value
template <class T>
struct result_traits; // NOLINT(readability-redundant-declaration): this is where users look

namespace detail {

template <class E>
concept any_error_code = std::same_as<E, error_code> || std::same_as<E, std::error_code>;

template <class E>
error_code to_failed_code(const E& error)
{
    error_code code;
    if constexpr (std::convertible_to<E, error_code>)
        code = error;
    else if constexpr (std::is_error_code_enum_v<E>)
        code = std::error_code(error);
    else if constexpr (std::is_same_v<E, std::errc>)
        code = std::make_error_code(error);
    return code ? code : errc::bad_result;
}

/// The code of a `system_error`, Boost's or the standard one, and otherwise `errc::exception`.
error_code code_of(const std::exception* thrown) noexcept;
error_code code_of(const std::exception_ptr& thrown) noexcept;

inline error_code conflict_code() noexcept
{
    return {409, http::status_category()};
}

// Not enums or integers, which an error code's conversion to bool could reach.
template <class E>
concept holds_error_code = std::is_class_v<E> && std::constructible_from<E, error_code>;

/// The traits of a type that holds an error or a value, where the value may itself be a failure, such as an
/// HTTP response. `Traits` has `own_error(result)`, and `value_in(result)`, which gives a pointer.
template <class Result, class Traits>
struct wrapper_traits { // NOLINT(bugprone-crtp-constructor-accessibility): it is never constructed
    static error_code error(const Result& result)
    {
        const error_code own = Traits::own_error(result);
        return own ? own : ask(result, [](const auto& value) { return error_in(value); });
    }

    static std::optional<duration> retry_after(const Result& result)
    {
        return ask(result, [](const auto& value) { return retry_after_in(value); });
    }

    static bool is_permanent(const Result& result)
    {
        return ask(result, [](const auto& value) { return detail::is_permanent(value); });
    }

    static bool is_conflict(const Result& result)
    {
        return ask(result, [](const auto& value) { return detail::is_conflict(value); });
    }

    static retry_advice advice(const Result& result)
    {
        return ask(result, [](const auto& value) { return advice_in(value); });
    }

private:
    template <class Question>
    static auto ask(const Result& result, Question question)
    {
        using answer = decltype(question(0));
        if constexpr (can_fail<std::remove_cvref_t<decltype(*Traits::value_in(result))>>)
            return Traits::own_error(result) ? answer() : question(*Traits::value_in(result));
        else
            return answer();
    }
};

/// For the results of Outcome and Boost.System, and `std::expected`.
template <class Result>
struct either_traits : wrapper_traits<Result, either_traits<Result>> {
    static constexpr bool carries_error = true;

    static error_code own_error(const Result& result)
    {
        if (result.has_value())
            return {};
        if constexpr (requires { result.has_exception(); }) {
            if (!result.has_error())
                return result.has_exception() ? errc::exception : errc::bad_result;
        }
        if constexpr (std::is_void_v<typename Result::error_type>)
            return errc::bad_result;
        else
            return to_failed_code(result.error());
    }

    static auto value_in([[maybe_unused]] const Result& result)
    {
        if constexpr (can_fail<std::remove_cvref_t<typename Result::value_type>>)
            return std::addressof(result.value());
        else
            return static_cast<const int*>(nullptr);
    }
};

template <class Result, class E>
struct outcome_library_traits : either_traits<Result> {
    static Result from_error(error_code code)
        requires holds_error_code<E>
    {
        return Result(BOOST_OUTCOME_V2_NAMESPACE::failure(E(code)));
    }
};

/// For what `asio::as_tuple` gives: an error, and then values. The first value that can fail is looked into.
template <class First, class... Rest>
struct tuple_traits : wrapper_traits<std::tuple<First, Rest...>, tuple_traits<First, Rest...>> {
    static error_code own_error(const std::tuple<First, Rest...>& result)
    {
        return error_in(std::get<0>(result));
    }

    template <std::size_t Index = 1>
    static auto value_in([[maybe_unused]] const std::tuple<First, Rest...>& result)
    {
        if constexpr (Index > sizeof...(Rest))
            return static_cast<const int*>(nullptr);
        else if constexpr (can_fail<std::tuple_element_t<Index, std::tuple<First, Rest...>>>)
            return std::addressof(std::get<Index>(result));
        else
            return value_in<Index + 1>(result);
    }
};

} // namespace detail

template <detail::any_error_code Code>
struct result_traits<Code> {
    static constexpr bool carries_error = true;
    static error_code error(const Code& code) { return code; }
    static Code from_error(error_code code) { return code; }
};

template <std::same_as<std::exception_ptr> Thrown>
struct result_traits<Thrown> {
    static error_code error(const Thrown& thrown) { return detail::code_of(thrown); }
    static std::exception_ptr exception(const Thrown& thrown) noexcept { return thrown; }
};

template <detail::any_error_code Code, class... Rest>
struct result_traits<std::tuple<Code, Rest...>> : detail::tuple_traits<Code, Rest...> {
    using tuple = std::tuple<Code, Rest...>;

    static constexpr bool carries_error = true;
    static void set_error(tuple& result, error_code code) { std::get<0>(result) = code; }

    static tuple from_error(error_code code)
        requires(std::default_initializable<Rest> && ...)
    {
        return tuple(code, Rest()...);
    }
};

template <std::same_as<std::exception_ptr> Thrown, class... Rest>
struct result_traits<std::tuple<Thrown, Rest...>> : detail::tuple_traits<Thrown, Rest...> {
    static std::exception_ptr exception(const std::tuple<Thrown, Rest...>& result) noexcept
    {
        return std::get<0>(result);
    }
};

/// An empty optional is a success. One that holds a failure is that failure.
template <detail::can_fail T>
struct result_traits<std::optional<T>> {
    static error_code error(const std::optional<T>& held)
    {
        return held ? detail::error_in(*held) : error_code();
    }
    static bool is_permanent(const std::optional<T>& held) { return held && detail::is_permanent(*held); }
    static bool is_conflict(const std::optional<T>& held) { return held && detail::is_conflict(*held); }

    static std::optional<duration> retry_after(const std::optional<T>& held)
    {
        return held ? detail::retry_after_in(*held) : std::nullopt;
    }

    static retry_advice advice(const std::optional<T>& held)
    {
        return held ? detail::advice_in(*held) : retry_advice::none;
    }
};

// `boost::system::result`, known by its tag because its header is slow to compile.
template <template <class, class> class Result, class T, class E>
    requires requires { Result<T, E>::in_place_error; }
struct result_traits<Result<T, E>> : detail::either_traits<Result<T, E>> {
    static Result<T, E> from_error(error_code code)
        requires detail::holds_error_code<E>
    {
        return Result<T, E>(Result<T, E>::in_place_error, code);
    }
};

// `std::expected`, known by its members so that C++20 files agree with C++23 files.
template <class Expected>
    requires requires(const Expected& result) {
        typename Expected::unexpected_type;
        result.has_value();
    }
struct result_traits<Expected> : detail::either_traits<Expected> {
    static Expected from_error(error_code code)
        requires detail::holds_error_code<typename Expected::error_type>
    {
        return typename Expected::unexpected_type(typename Expected::error_type(code));
    }
};

template <class T, class E, class Policy>
struct result_traits<BOOST_OUTCOME_V2_NAMESPACE::basic_result<T, E, Policy>>
    : detail::outcome_library_traits<BOOST_OUTCOME_V2_NAMESPACE::basic_result<T, E, Policy>, E> {};

template <class T, class E, class Exception, class Policy>
struct result_traits<BOOST_OUTCOME_V2_NAMESPACE::basic_outcome<T, E, Exception, Policy>>
    : detail::outcome_library_traits<BOOST_OUTCOME_V2_NAMESPACE::basic_outcome<T, E, Exception, Policy>, E> {
};

/// Beast's responses. This is here, and not in `http.hpp`, so that all of a program's files treat them alike.
template <class Body, class Fields>
struct result_traits<boost::beast::http::message<false, Body, Fields>> {
    using response = boost::beast::http::message<false, Body, Fields>;

    static error_code error(const response& reply)
    {
        return http::is_failure(status(reply)) ? error_code(status(reply), http::status_category())
                                               : error_code();
    }

    static std::optional<duration> retry_after(const response& reply)
    {
        return http::parse_retry_after(reply["Retry-After"], reply["Date"]);
    }

    static bool is_permanent(const response& reply) { return http::is_permanent(status(reply)); }
    static bool is_conflict(const response& reply) { return status(reply) == 409; }

    static retry_advice advice(const response& reply)
    {
        if (!reply[http::retries_used_up_header].empty())
            return retry_advice::do_not_retry;
        return reply[http::overloaded_header].empty() ? retry_advice::none : retry_advice::try_elsewhere;
    }

private:
    static int status(const response& reply) { return static_cast<int>(reply.result_int()); }
};

/// gRPC's status, which is here for the same reason.
template <std::same_as<::grpc::Status> Status>
struct result_traits<Status> {
    static error_code error(const Status& status) { return grpc::to_error_code(status.error_code()); }
    static bool is_permanent(const Status& status) { return grpc::is_permanent(status.error_code()); }
    static retry_advice advice(const Status& status) { return grpc::advice_for(status.error_code()); }
};

} // namespace breakwater
