#pragma once

#include <breakwater/detail/driver.hpp>
#include <breakwater/outcome.hpp>

#include <optional>
#include <type_traits>
#include <utility>

namespace breakwater::detail {

/// Makes `result` what the caller is to get, with our error in it if it carries errors.
/// False if the ending cannot be had as a `T`.
template <class T>
bool settle(const execution& call, std::optional<T>& result)
{
    if (call.verdict.is_ours()) [[unlikely]] {
        if constexpr (carries_error<T> && has_settable_error<T>) {
            if (result) {
                result_traits<T>::set_error(*result, call.code());
                return true;
            }
        }
        if constexpr (carries_error<T> && made_from_error<T>)
            result.emplace(result_traits<T>::from_error(call.code()));
        else
            result.reset();
    }
    return result.has_value();
}

/// What the call returned as the outcome's value; an ending with no value as its error.
template <class T>
outcome_of<T> to_outcome(execution& call, std::optional<stored<T>>& result)
{
    namespace library = BOOST_OUTCOME_V2_NAMESPACE;
    if (!result || !settle(call, result)) {
        if (call.kind() == ending::success) [[unlikely]]
            call.require_failure();
        if (std::exception_ptr exception = call.verdict.exception())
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

template <bool AsOutcome, class T>
using delivered = std::conditional_t<AsOutcome, outcome_of<T>, T>;

/// Hosts a guarded call in the coroutine that its caller awaits.
template <bool AsOutcome, class T, class Executor>
class root_call {
public:
    using result_type = delivered<AsOutcome, T>;
    using executor_type = Executor;

    template <class Call, class Options>
    root_call(const thread_view<Executor>& thread, const pinned_stages& pinned, Call& callable,
              const Options& options)
        : operation(std::addressof(callable)),
          call(*pinned->stages, operation, erased_.describe(thread), options.get())
    {
    }

    action start(const thread_view<Executor>& thread) { return call.start(thread.enclosing()); }
    action resume() { return call.resume(); }
    auto make_attempt(const attempt& current) const { return operation.make_attempt(current); }
    void conclude(scoped_work<T, Executor>& work) { operation.conclude(call, work); }

    std::exception_ptr exception()
    {
        return AsOutcome || settle(call, operation.result) ? nullptr : call.to_exception();
    }

    decltype(auto) deliver()
    {
        if constexpr (AsOutcome)
            return to_outcome<T>(call, operation.result);
        else if constexpr (!std::is_void_v<T>)
            return std::move(*operation.result);
    }

private:
    [[no_unique_address]] erased_executor<Executor> erased_;

public:
    typed_operation<T, Executor> operation;
    execution call;
};

} // namespace breakwater::detail
