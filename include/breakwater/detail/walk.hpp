#pragma once

#include <breakwater/attempt.hpp>
#include <breakwater/call_context.hpp>
#include <breakwater/detail/asio_internals.hpp>

#include <boost/asio/cancellation_signal.hpp>

#include <memory>

namespace breakwater::detail {

class scope;

/// What an executor's type says about running its handlers one at a time.
enum class executor_kind : unsigned char {
    polymorphic, ///< Ask at run time; it can hold a strand if the answer is no.
    fixed,       ///< Ask at run time; it cannot hold a strand.
    strand,      ///< It does.
};

/// The coroutine that awaits a call.
struct caller {
    const asio::any_io_executor* executor;
    asio::cancellation_state state;
    asio::cancellation_slot identity;
    bool throws;
    executor_kind kind;
};

/// A call's way through its stages, in and out: decides what its driver does next.
class walk final : public call_context {
public:
    enum class action : unsigned char {
        attempt_here, ///< Await the user's call inside an `in_place_scope`, and report how it went.
        perform,      ///< Await `perform()`.
        finish,       ///< Deliver the ending.
    };

    struct recycler {
        void operator()(walk* finished) const noexcept;
    };
    using handle = std::unique_ptr<walk, recycler>;

    /// `stages` and `work` must outlive the walk.
    static handle begin(const plan& stages, job& work, const caller& from);

    /// A walk through the stages inside this one's current stage, to run beside others within its scope.
    handle branch(job& work);

    action advance();

    /// For a walk that is not advanced: its first step, which notes a cancellation that came before it, and
    /// its last, which tells the call around it how it went.
    void heed_caller() noexcept;
    action finish();

    /// Carries out a wait, a stage's coroutine, or an attempt that cannot be made in place.
    asio::awaitable<void> perform();

    /// Runs `task` where cancellation and this call's deadlines reach it, on a serial executor if asked.
    asio::awaitable<void> in_scope(asio::awaitable<void> task, bool serial);

    const attempt& this_attempt() noexcept
    {
        attempt_.deadline = deadline();
        return attempt_;
    }

    using call_context::conclude;

    /// Call in a `catch` block, with the exception if it is a `system_error`.
    void conclude_with_exception(const boost::system::system_error* thrown);

    bool has_own_ending() const noexcept { return ending_.is_ours(); }
    const error_code& code() const noexcept { return ending_.code(); }
    const std::exception_ptr& exception() const noexcept { return ending_.exception(); }

    /// For an ending that has no value: makes sure that it has an error, whatever a stage has done.
    void require_failure();

    /// What to throw for an ending that has no value.
    std::exception_ptr to_exception();

    /// Passes on a cancellation from the caller or the scope around this call.
    void signal(asio::cancellation_type type);

    /// The executor of the work in this call's open scope.
    const asio::any_io_executor& scope_executor() const noexcept;

    duration waited() const noexcept { return waited_; }
    void add_wait(duration more) noexcept { waited_ += more; }
    using call_context::runtime;

private:
    template <class Executor>
    friend class in_place_scope;
    friend class walk_pool;
    class link;
    class listening;

    enum class position : unsigned char { starting, waiting, attempting, running_task };

    walk();
    ~walk();

    action go(step next);
    action prepare_attempt();
    step unless_interrupted(step next);
    void abort(const char* why);
    step after_suspension();
    scope& own_scope();
    asio::awaitable<void> wait();
    asio::awaitable<void> opened(asio::awaitable<void> task);

    bool is_serial();
    time_limit* own_limit() const noexcept;
    bool runs_in_place(bool serial);
    cancellation_setup open_in_place(asio::cancellation_slot from);
    void close_in_place(asio::cancellation_slot inner) noexcept;
    void listen(asio::cancellation_slot from);
    void stop_listening() noexcept;
    void start(const plan& stages, job& work, walk* parent);
    void reset() noexcept;

    position position_ = position::starting;
    executor_kind executor_kind_ = executor_kind::polymorphic;
    bool caller_throws_ = true;
    bool is_branch_ = false;
    bool is_parked_ = false;
    std::size_t first_depth_ = 0;
    attempt attempt_;
    asio::cancellation_state caller_state_;
    asio::cancellation_slot listening_to_;
    std::shared_ptr<scope> scope_;
    walk* next_free_ = nullptr;
};

/// While it lives, the current coroutine is cancelled by `call` alone, and its own settings are kept safe.
template <class Executor>
class in_place_scope {
public:
    in_place_scope(walk& call, const thread_view<Executor>& thread)
        : call_(call), thread_(thread), other_(call.open_in_place(thread.state().slot()))
    {
        thread_.swap(other_);
    }

    in_place_scope(const in_place_scope&) = delete;
    in_place_scope& operator=(const in_place_scope&) = delete;

    ~in_place_scope()
    {
        thread_.swap(other_);
        call_.close_in_place(other_.state.slot());
    }

private:
    walk& call_;
    const thread_view<Executor>& thread_;
    cancellation_setup other_;
};

} // namespace breakwater::detail
