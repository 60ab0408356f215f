#pragma once

#include <breakwater/detail/callable.hpp>
#include <breakwater/detail/job.hpp>
#include <breakwater/detail/spawn.hpp>
#include <breakwater/detail/walk.hpp>

#include <memory>
#include <type_traits>

namespace breakwater::detail {

template <class Executor>
inline constexpr bool is_polymorphic = std::is_same_v<Executor, asio::any_io_executor>;

/// A job whose attempts are `awaitable<T, Executor>`. One class serves every callable that makes them.
template <class T, class Executor>
class typed_job final : public job_with_result<stored<T>> {
    struct operations {
        asio::awaitable<T, Executor> (*make)(void* call, const attempt& current);
        void* (*move_to_heap)(void* call);
        void (*destroy)(void* call);
    };

    template <class Call>
    static constexpr operations operations_of{
        [](void* call, const attempt& current) -> asio::awaitable<T, Executor> {
            return invoke_with_optional(*static_cast<Call*>(call), current);
        },
        [](void* call) -> void* { return new Call(std::move(*static_cast<Call*>(call))); },
        [](void* call) { delete static_cast<Call*>(call); },
    };

public:
    /// Borrows `call`.
    template <class Call>
    explicit typed_job(Call* call) noexcept : call_(call), operations_(&operations_of<Call>)
    {
    }

    asio::awaitable<void> run(walk& call) override
    {
        if constexpr (is_polymorphic<Executor>)
            return attempt_into_result(call, *this);
        else
            return bridge<asio::any_io_executor>(*call.get_executor().template target<Executor>(),
                                                 attempt_into_result(call, *this), &call);
    }

    /// Takes the result of an attempt that has ended, or throws what it threw.
    void conclude(walk& call, awaited<T, Executor>& attempt)
    {
        if constexpr (std::is_void_v<T>) {
            attempt.get();
            call.conclude(this->result.emplace());
        } else {
            call.conclude(this->result.emplace(attempt.get()));
        }
    }

    std::unique_ptr<job> fork(bool may_outlive) override
    {
        typed_job& owner = *owner_;
        std::unique_ptr<typed_job> forked(new typed_job(owner));
        if (may_outlive) {
            if (!owner.moved_) {
                owner.moved_.reset(operations_->move_to_heap(owner.call_), operations_->destroy);
                owner.call_ = owner.moved_.get();
            }
            forked->moved_ = owner.moved_;
            forked->call_ = owner.call_;
            forked->owner_ = forked.get();
        }
        return forked;
    }

private:
    explicit typed_job(typed_job& owner) noexcept
        : job_with_result<stored<T>>(), operations_(owner.operations_), owner_(&owner)
    {
    }

    // Catches here, because each frame that an exception leaves costs another throw.
    static asio::awaitable<void, Executor> attempt_into_result(walk& call, typed_job& work)
    {
        try {
            awaited attempt(work.operations_->make(work.owner_->call_, call.this_attempt()));
            co_await attempt.end();
            if (call.is_away())
                co_await go_home<Executor>();
            work.conclude(call, attempt);
        } catch (const boost::system::system_error& thrown) {
            call.conclude_with_exception(&thrown);
        } catch (...) {
            call.conclude_with_exception(nullptr);
        }
    }

    void* call_ = nullptr;
    const operations* operations_;
    typed_job* owner_ = this; // the job that knows where the callable is
    std::shared_ptr<void> moved_;
};

} // namespace breakwater::detail
