#pragma once

#include <breakwater/detail/spawn.hpp>
#include <breakwater/detail/typed_job.hpp>
#include <breakwater/detail/walk.hpp>

#include <utility>

namespace breakwater::detail {

template <class Executor>
concept strand_type = requires(const Executor& executor) {
    executor.get_inner_executor();
    executor.running_in_this_thread();
};

/// The awaiting coroutine, with its executor's type hidden from the compiled part of the library.
template <class Executor>
class calling_thread : public thread_view<Executor> {
public:
    caller describe()
    {
        if constexpr (is_polymorphic<Executor>) {
            return {&this->executor(), this->state(), this->enclosing(), this->throws(),
                    executor_kind::polymorphic};
        } else {
            erased_ = this->executor();
            return {&erased_, this->state(), this->enclosing(), this->throws(),
                    strand_type<Executor> ? executor_kind::strand : executor_kind::fixed};
        }
    }

    /// Makes one of the library's coroutines awaitable from this thread.
    asio::awaitable<void, Executor> adapt(asio::awaitable<void> task)
    {
        if constexpr (is_polymorphic<Executor>)
            return task;
        else
            return bridge<Executor>(erased_, std::move(task), nullptr);
    }

private:
    [[no_unique_address]] std::conditional_t<is_polymorphic<Executor>, no_value, asio::any_io_executor>
        erased_;
};

} // namespace breakwater::detail
