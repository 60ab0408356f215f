#pragma once

#include <breakwater/policy.hpp>

#include <cstdint>
#include <utility>

namespace breakwater {

/// What a guarded call passes on to the calls inside it: its deadline, its priority, its trace context and
/// whether it may be repeated. A coroutine that you start with `co_spawn` gets none of that, unless you wrap
/// it in one of these.
///
/// It is a plain value, which may outlive the call and move to another thread.
class carried_context {
public:
    /// Carries nothing.
    carried_context() = default;

    time_point deadline() const noexcept { return options_.deadline; }
    breakwater::priority priority() const noexcept { return options_.priority; }
    const trace_context& trace() const noexcept { return options_.trace; }
    bool is_repeatable() const noexcept { return options_.repeatable; }

    /// Runs `work` as a guarded call with this context. `work` is cancelled at the deadline.
    template <class T, class Executor>
    [[nodiscard]] asio::awaitable<T, Executor> operator()(asio::awaitable<T, Executor> work) const
    {
        return detail::drive<detail::root_call<false, T, Executor>>(
            detail::as_driver(), no_stages(), detail::one_shot(std::move(work)), kept());
    }

private:
    friend detail::access;

    explicit carried_context(const detail::execution& call) noexcept;
    static detail::pinned_stages no_stages();
    detail::kept_options kept() const;

    call_options options_;
    std::uint32_t drains_before_ = detail::kept_options::no_drain_count;
};

/// The context of the guarded call that the awaiting coroutine is in. Outside one, it carries nothing.
[[nodiscard]] asio::awaitable<carried_context> current_context();

} // namespace breakwater
