#pragma once

#include <breakwater/errc.hpp>
#include <breakwater/outcome.hpp>
#include <breakwater/time.hpp>

#include <concepts>
#include <optional>
#include <system_error>
#include <tuple>

namespace breakwater {

/// Says which values of `T` are failures. Specialise it for a type of your own, with:
///
///     static error_code error(const T&);                     // no error for a good value
///     static std::optional<duration> retry_after(const T&);  // optional: the service's own hint
///
/// A type that is a vessel for errors also has:
///
///     static constexpr bool carries_error = true;
///     static T from_error(error_code);                       // optional: without it, our errors are thrown
///     static void set_error(T&, error_code);                 // optional: keeps the rest of the value
template <class T>
struct result_traits {};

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
    return code ? code : errc::bad_result;
}

// Not enums or integers, which an error code's conversion to bool could reach.
template <class E>
concept holds_error_code = std::is_class_v<E> && std::constructible_from<E, error_code>;

template <class T>
concept can_fail = requires(const T& value) {
    { result_traits<T>::error(value) } -> std::convertible_to<error_code>;
};

template <class T>
concept hints_retry = requires(const T& value) { result_traits<T>::retry_after(value); };

/// For a result whose value may itself be a failure, such as an HTTP response.
template <class Result, class Value = typename Result::value_type>
struct value_inside {
    static error_code error_in_value([[maybe_unused]] const Result& result)
    {
        if constexpr (can_fail<Value>)
            return result_traits<Value>::error(result.value());
        else
            return {};
    }

    static std::optional<duration> retry_after(const Result& result)
        requires hints_retry<Value>
    {
        return result.has_value() ? result_traits<Value>::retry_after(result.value()) : std::nullopt;
    }
};

template <class Result, class E>
struct outcome_library_traits : value_inside<Result> {
    static constexpr bool carries_error = true;

    static error_code error(const Result& result)
    {
        if (result.has_value())
            return value_inside<Result>::error_in_value(result);
        if constexpr (!std::is_void_v<E>)
            if (result.has_error())
                return to_failed_code(result.assume_error());
        return result.has_exception() ? errc::exception : errc::bad_result;
    }

    static Result from_error(error_code code)
        requires holds_error_code<E>
    {
        return Result(BOOST_OUTCOME_V2_NAMESPACE::failure(E(code)));
    }
};

template <class T>
concept carries_error = result_traits<T>::carries_error;

template <class T>
concept made_from_error = requires(error_code code) { result_traits<T>::from_error(code); };

template <class T>
concept has_settable_error =
    requires(T& value, error_code code) { result_traits<T>::set_error(value, code); };

} // namespace detail

template <detail::any_error_code Code>
struct result_traits<Code> {
    static constexpr bool carries_error = true;
    static error_code error(const Code& code) { return code; }
    static Code from_error(error_code code) { return code; }
};

template <detail::any_error_code Code, class... Rest>
struct result_traits<std::tuple<Code, Rest...>> {
    using tuple = std::tuple<Code, Rest...>;

    static constexpr bool carries_error = true;
    static error_code error(const tuple& result) { return std::get<0>(result); }
    static void set_error(tuple& result, error_code code) { std::get<0>(result) = code; }

    static tuple from_error(error_code code)
        requires(std::default_initializable<Rest> && ...)
    {
        return tuple(code, Rest()...);
    }
};

// `boost::system::result`, known by its tag because its header is slow to compile.
template <template <class, class> class Result, class T, class E>
    requires requires { Result<T, E>::in_place_error; }
struct result_traits<Result<T, E>> : detail::value_inside<Result<T, E>, T> {
    using result = Result<T, E>;

    static constexpr bool carries_error = true;

    static error_code error(const result& value)
    {
        return value.has_value() ? result_traits::error_in_value(value)
                                 : detail::to_failed_code(value.error());
    }

    static result from_error(error_code code)
        requires detail::holds_error_code<E>
    {
        return result(result::in_place_error, code);
    }
};

template <class T, class E, class Policy>
struct result_traits<BOOST_OUTCOME_V2_NAMESPACE::basic_result<T, E, Policy>>
    : detail::outcome_library_traits<BOOST_OUTCOME_V2_NAMESPACE::basic_result<T, E, Policy>, E> {};

template <class T, class E, class Exception, class Policy>
struct result_traits<BOOST_OUTCOME_V2_NAMESPACE::basic_outcome<T, E, Exception, Policy>>
    : detail::outcome_library_traits<BOOST_OUTCOME_V2_NAMESPACE::basic_outcome<T, E, Exception, Policy>, E> {
};

} // namespace breakwater
