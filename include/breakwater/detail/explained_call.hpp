#pragma once

#include <breakwater/policy.hpp>

#include <optional>

namespace breakwater::detail {

/// How a call ended, in full, for a server that must tell its own caller.
template <class T>
struct explained {
    std::optional<T> value; ///< What the call itself gave, which may be a failure.
    std::optional<failure> why;
};

/// Hosts a call whose ending is delivered with its detail. Only a misuse is thrown.
template <class T>
class explained_call : public root_call<true, T, asio::any_io_executor> {
public:
    using result_type = explained<T>;
    using root_call<true, T, asio::any_io_executor>::root_call;

    std::exception_ptr exception()
    {
        if (!this->operation.result)
            this->call.require_failure();
        return this->call.kind() == ending::misuse ? this->call.to_exception() : nullptr;
    }

    result_type deliver()
    {
        result_type ended;
        if (this->call.kind() != ending::success)
            ended.why.emplace(this->call.failure()).value = {};
        if (!this->call.verdict.is_ours())
            ended.value = std::move(this->operation.result);
        return ended;
    }
};

/// What a server may guard with a policy for `Result`, to get a `Reply`.
template <class Handler, class Reply, class Result>
concept handler_of =
    repeatable_call<Handler> && std::same_as<awaitable_of<std::decay_t<Handler>>, asio::awaitable<Reply>> &&
    (std::same_as<Result, any_result> || std::same_as<Result, Reply>);

template <class Reply, class Result, repeats Repeats, handler_of<Reply, Result> Handler>
asio::awaitable<explained<Reply>> explain_call(const policy<Result, Repeats>& guard, Handler&& handler,
                                               const call_options& options)
{
    if constexpr (constexpr mistake found = find_mistake<Handler, Result, true>(); found != mistake::none)
        detail::explain<found>();
    return drive<explained_call<Reply>>(as_driver(), pin_stages(*access::state_of(guard)),
                                        std::decay_t<Handler>(std::forward<Handler>(handler)),
                                        kept_options(options));
}

} // namespace breakwater::detail
