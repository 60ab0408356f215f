#pragma once

#include <breakwater/policy.hpp>

#include <concepts>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

namespace breakwater {

struct fallback_options {
    /// Which failures and rejections to replace. Default: all. Cancellations never are.
    failure_predicate when = {};

    /// What its events give as their policy. Default: "fallback".
    std::string_view name = "fallback";
};

namespace detail {

template <class Source>
concept fallback_function = std::invocable<Source&> || std::invocable<Source&, const failure&>;

template <class Source>
concept fallback_coroutine = is_awaitable<result_with_optional<Source, failure>>;

template <class Source>
struct fallback_result : std::type_identity<Source> {};

template <fallback_function Source>
struct fallback_result<Source> : std::remove_cvref<result_with_optional<Source, failure>> {};

template <fallback_function Source>
    requires fallback_coroutine<Source>
struct fallback_result<Source>
    : std::type_identity<typename result_with_optional<Source, failure>::value_type> {};

template <class Source>
using fallback_result_t = fallback_result<std::decay_t<Source>>::type;

enum class fallback_form { value, function, coroutine };

/// The part of a fallback that decides whether it answers, which is the same for every type.
class basic_fallback_stage : public stage {
public:
    basic_fallback_stage(fallback_form form, const fallback_options& options);
    ~basic_fallback_stage() override;

    void describe(stage_info& info) const override;
    void bound(call_bounds& bounds) const override;
    void update(const fallback_options& options);

protected:
    /// Whether to answer in place of the call's ending. If so, it reports that.
    bool takes_over(call_context& call) const;

private:
    struct live_options;

    fallback_form form_;
    std::unique_ptr<live_options> options_;
};

template <class T, class Source>
class fallback_stage final : public basic_fallback_stage {
public:
    fallback_stage(Source source, const fallback_options& options)
        : basic_fallback_stage(form, options), source_(std::move(source))
    {
    }

    step leave(call_context& call) override
    {
        if (!takes_over(call))
            return step::outward;
        if constexpr (fallback_coroutine<Source>) {
            return call.run(recover(call, source_), step::outward);
        } else {
            if constexpr (!fallback_function<Source>) {
                call.set_result<T>(std::as_const(source_));
            } else if constexpr (std::is_void_v<T>) {
                invoke_with_optional(source_, call.failure());
                call.set_result(no_value());
            } else {
                call.set_result<T>(invoke_with_optional(source_, call.failure()));
            }
            return step::outward;
        }
    }

    void substitute(call_context& call) override
    {
        if constexpr (!fallback_coroutine<Source>)
            leave(call);
    }

private:
    static constexpr fallback_form form = fallback_coroutine<Source>  ? fallback_form::coroutine
                                          : fallback_function<Source> ? fallback_form::function
                                                                      : fallback_form::value;

    static asio::awaitable<void> recover(call_context& call, Source& source)
    {
        stored<T> answer = co_await answer_from(call, source);
        // A good value is delivered even to a caller who has given up meanwhile.
        co_await asio::this_coro::throw_if_cancelled(false);
        co_await call.return_to_executor();
        call.set_result(std::move(answer));
    }

    static asio::awaitable<stored<T>> answer_from(call_context& call, Source& source)
    {
        if constexpr (std::is_void_v<T>) {
            co_await invoke_with_optional(source, call.failure());
            co_return no_value();
        } else {
            co_return co_await invoke_with_optional(source, call.failure());
        }
    }

    Source source_;
};

} // namespace detail

/// A `T` to copy, or a function or coroutine that gives one and may take the `failure`.
template <class Source, class T>
concept fallback_source =
    std::convertible_to<detail::fallback_result_t<Source>, T> &&
    (detail::fallback_function<std::decay_t<Source>> || std::copy_constructible<Source>);

/// Answers in place of a call that failed or was rejected. Does not run for a caller that has given up.
template <class T>
class fallback : public policy<T, repeats::no> {
public:
    /// A function may be called from several threads at once, if the policy is.
    template <class Source>
        requires(!std::same_as<Source, fallback>)
    explicit fallback(Source source, const fallback_options& options = {})
        : policy<T, repeats::no>(make_stage(std::move(source), options))
    {
    }

    /// Changes `when`. The name and the source stay.
    void update(const fallback_options& options) const
    {
        this->template only_stage<detail::basic_fallback_stage>().update(options);
    }

private:
    template <class Source>
    static std::shared_ptr<stage> make_stage(Source source, const fallback_options& options)
    {
        constexpr bool is_valid = fallback_source<Source, T>;
        static_assert(
            is_valid,
            "breakwater: a fallback must be a copyable value of the call's result type, or a function or "
            "coroutine that gives one and takes nothing or a const breakwater::failure&");
        if constexpr (is_valid)
            return std::make_shared<detail::fallback_stage<T, Source>>(std::move(source), options);
        else
            return nullptr;
    }
};

template <class Source>
fallback(Source, fallback_options = {}) -> fallback<detail::fallback_result_t<Source>>;

template <class T>
fallback(fallback<T>) -> fallback<T>;

} // namespace breakwater
