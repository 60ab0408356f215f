#pragma once

// Runs an awaitable as an asynchronous operation, for `async_call`.

#include <breakwater/detail/token_relay.hpp>
#include <breakwater/outcome.hpp>

#include <boost/asio/append.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/this_coro.hpp>

#include <concepts>
#include <exception>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

namespace breakwater::detail::token {

namespace asio = boost::asio;

/// How an awaitable ended. Unlike `T`, it can always be default-constructed, which `co_spawn` demands.
template <class T>
struct ended {
    std::exception_ptr thrown;
    std::optional<std::conditional_t<std::is_void_v<T>, std::tuple<>, T>> value;
};

/// The handler's arguments. Their types are the completion signature.
template <bool AsOutcome, class T>
auto to_arguments(ended<T> end)
{
    if constexpr (AsOutcome) {
        if (!end.value)
            end.value.emplace(BOOST_OUTCOME_V2_NAMESPACE::failure(error_code(errc::exception), end.thrown));
        return std::tuple<T>(std::move(*end.value));
    } else if constexpr (std::is_void_v<T>) {
        return std::tuple<std::exception_ptr>(end.thrown);
    } else if constexpr (std::default_initializable<T>) {
        return std::tuple<std::exception_ptr, T>(end.thrown, end.value ? std::move(*end.value) : T());
    } else {
        return std::tuple<std::exception_ptr, std::optional<T>>(end.thrown, std::move(end.value));
    }
}

template <class T, class Executor>
asio::awaitable<ended<T>, Executor> run_to_end(asio::awaitable<T, Executor> guarded,
                                               std::shared_ptr<token_relay<Executor>> relay)
{
    const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
    relay->open();
    // Let the policy report an early cancellation, in the form that it gives to any other.
    co_await asio::this_coro::throw_if_cancelled(!state.cancelled());

    ended<T> end;
    try {
        if constexpr (std::is_void_v<T>)
            co_await std::move(guarded);
        else
            end.value.emplace(co_await std::move(guarded));
    } catch (...) {
        end.thrown = std::current_exception();
    }
    relay->close();
    // Otherwise older versions of `co_spawn` throw out of `run()` on their way to complete.
    co_await asio::this_coro::throw_if_cancelled(false);
    co_return end;
}

/// The handler that `co_spawn` gets. It names no executor, so that `co_spawn` passes cancellations straight
/// on.
template <bool AsOutcome, class Handler, class Executor>
class completion {
public:
    using cancellation_slot_type = asio::cancellation_slot;

    completion(Handler handler, const Executor& executor, std::shared_ptr<token_relay<Executor>> relay)
        : handler_(std::move(handler)),
          work_(asio::get_associated_executor(handler_, executor)),
          relay_(std::move(relay))
    {
    }

    cancellation_slot_type get_cancellation_slot() const noexcept { return relay_->slot(); }

    template <class T>
    void operator()(std::exception_ptr thrown, ended<T> end)
    {
        if (thrown)
            end.thrown = std::move(thrown);
        std::apply(
            [this]<class... Arguments>(Arguments&&... arguments) {
                asio::dispatch(work_.get_executor(),
                               asio::append(std::move(handler_), std::forward<Arguments>(arguments)...));
            },
            to_arguments<AsOutcome>(std::move(end)));
    }

private:
    Handler handler_;
    asio::executor_work_guard<asio::associated_executor_t<Handler, Executor>> work_;
    std::shared_ptr<token_relay<Executor>> relay_;
};

template <bool AsOutcome, class Executor>
struct initiation {
    // Tokens such as `cancel_after` make their timer on this.
    using executor_type = Executor;
    executor_type get_executor() const noexcept { return executor; }

    template <class Handler, class T>
    void operator()(Handler handler, asio::awaitable<T, Executor> guarded) const
    {
        const auto relay = std::make_shared<token_relay<Executor>>(executor);
        relay->listen_to(asio::get_associated_cancellation_slot(handler));
        asio::co_spawn(executor, run_to_end(std::move(guarded), relay),
                       completion<AsOutcome, Handler, Executor>(std::move(handler), executor, relay));
    }

    Executor executor;
};

/// A token that is its own handler, unlike `use_future` or `deferred`.
template <class Token, class Signature>
concept plain_handler =
    std::same_as<typename asio::async_result<Token, Signature>::completion_handler_type, Token>;

template <class Arguments>
struct completes_with;

template <class... Arguments>
struct completes_with<std::tuple<Arguments...>> {
    using signature = void(Arguments...);

    template <class Token>
    static constexpr bool suits = !plain_handler<Token, signature> || std::invocable<Token, Arguments...>;
};

template <bool AsOutcome, class T, class Executor, class Where, class Token>
auto launch(Where& where, asio::awaitable<T, Executor> guarded, Token&& token)
{
    using form = completes_with<decltype(to_arguments<AsOutcome>(ended<T>()))>;
    constexpr bool token_suits = form::template suits<std::decay_t<Token>>;
    constexpr bool is_executor = std::convertible_to<Where&, Executor>;
    constexpr bool is_context = requires {
        { where.get_executor() } -> std::convertible_to<Executor>;
    };
    static_assert(is_executor || is_context, "breakwater: async_call's first argument must be an executor or "
                                             "a context that suits the call's awaitable");
    static_assert(token_suits,
                  "breakwater: the handler must take (std::exception_ptr, T); with as_outcome, (outcome<T>); "
                  "for void, (std::exception_ptr); and for a T with no default constructor, "
                  "(std::exception_ptr, std::optional<T>)");

    if constexpr (token_suits && is_executor) {
        return asio::async_initiate<Token, typename form::signature>(initiation<AsOutcome, Executor>{where},
                                                                     token, std::move(guarded));
    } else if constexpr (token_suits && is_context) {
        const Executor executor = where.get_executor();
        return launch<AsOutcome>(executor, std::move(guarded), std::forward<Token>(token));
    }
}

} // namespace breakwater::detail::token
