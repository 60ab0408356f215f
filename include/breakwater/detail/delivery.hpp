#pragma once

#include <breakwater/detail/walk.hpp>
#include <breakwater/outcome.hpp>

#include <optional>
#include <type_traits>
#include <utility>

namespace breakwater::detail {

/// Makes `result` what the caller is to get, with our error in it if it carries errors.
/// False if the ending cannot be had as a `T`.
template <class T>
bool settle(const walk& call, std::optional<T>& result)
{
    if constexpr (carries_error<T>) {
        if (call.has_own_ending()) {
            if constexpr (has_settable_error<T>) {
                if (result) {
                    result_traits<T>::set_error(*result, call.code());
                    return true;
                }
            }
            if constexpr (made_from_error<T>)
                result.emplace(result_traits<T>::from_error(call.code()));
            else
                result.reset();
        }
    }
    return result.has_value();
}

/// What the call returned as the outcome's value; an ending with no value as its error.
template <class T>
outcome_of<T> to_outcome(walk& call, std::optional<stored<T>>& result)
{
    namespace library = BOOST_OUTCOME_V2_NAMESPACE;
    if (!result || !settle(call, result)) {
        call.require_failure();
        if (std::exception_ptr exception = call.exception())
            return outcome_of<T>(library::failure(call.code(), std::move(exception)));
        return outcome_of<T>(library::in_place_type<error_code>, call.code());
    }
    if constexpr (is_outcome<T>)
        return std::move(*result);
    else if constexpr (std::is_void_v<T>)
        return library::success();
    else if constexpr (std::is_same_v<T, error_code>)
        return *result ? outcome<void>(*result) : outcome<void>(library::success());
    else
        return outcome<T>(library::in_place_type<T>, std::move(*result));
}

} // namespace breakwater::detail
