#pragma once

#include <breakwater/detail/asio_internals.hpp>
#include <breakwater/detail/continuation.hpp>

#include <atomic>
#include <exception>
#include <memory>
#include <utility>

namespace breakwater::detail {

/// Lets a coroutine run some work on another executor, and suspend only if that has not ended at once.
///
/// The work may end on any thread, before or after the coroutine has suspended. Whichever of the two comes
/// second carries on.
class handover {
public:
    /// The coroutine must then not go on until `has_ended()`, or until it has awaited `end()`.
    void start(const asio::any_io_executor& executor, asio::awaitable<void> work)
    {
        executor.execute(starter{on_end{owner(this)}, std::move(work), &executor});
    }

    bool has_ended() const noexcept { return one_has_come_.load(std::memory_order_acquire) && !is_dropped_; }

    asio::awaitable<void> end()
    {
        return continuation::suspend([this](continuation suspended) {
            caller_ = std::move(suspended);
            // Not here and now, which would deepen the stack with each call.
            if (is_second())
                is_dropped_ ? drop_caller() : caller_.resume_later();
        });
    }

    void rethrow() const
    {
        if (thrown_)
            std::rethrow_exception(thrown_);
    }

private:
    // Work that is destroyed, as with its context, takes the coroutine with it.
    struct dropper {
        void operator()(handover* self) const noexcept
        {
            self->is_dropped_ = true;
            if (self->is_second())
                self->drop_caller();
        }
    };
    using owner = std::unique_ptr<handover, dropper>;

    struct on_end {
        void operator()(std::exception_ptr thrown)
        {
            handover& self = *of.release();
            self.thrown_ = std::move(thrown);
            if (self.is_second())
                self.caller_.resume();
        }

        owner of;
    };

    struct starter {
        void operator()() { start_thread(*executor, std::move(work), std::move(done)); }

        on_end done; // outlasts the work, which refers to the coroutine
        asio::awaitable<void> work;
        const asio::any_io_executor* executor;
    };

    bool is_second() noexcept { return one_has_come_.exchange(true, std::memory_order_acq_rel); }
    void drop_caller() noexcept { const continuation dropped = std::move(caller_); }

    std::atomic<bool> one_has_come_ = false;
    bool is_dropped_ = false;
    continuation caller_;
    std::exception_ptr thrown_;
};

} // namespace breakwater::detail
