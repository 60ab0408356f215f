#pragma once

#include <breakwater/attempt.hpp>
#include <breakwater/call_context.hpp>
#include <breakwater/detail/asio_internals.hpp>
#include <breakwater/time_limit.hpp>

#include <boost/asio/cancellation_signal.hpp>

#include <functional>
#include <memory>
#include <tuple>
#include <vector>

namespace breakwater::detail {

class scope;

/// Things that must last as long as some abandoned work, such as its permits.
using keep_list = std::vector<std::shared_ptr<void>>;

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

    /// The library's own stages may do more with a call than others can.
    static walk& of(call_context& call) noexcept { return static_cast<walk&>(call); }

    /// `stages`, `work` and `options` must outlive the walk.
    static handle begin(const plan& stages, job& work, const caller& from, const kept_options* options);

    /// A walk through the stages inside this one's current stage, to run beside others within its scope.
    handle branch(job& work);

    /// Likewise, but it may outlive this walk once it is abandoned. It has this call's deadline, on `terms`.
    handle detach(const plan& stages, job& work, const asio::any_io_executor& executor,
                  const kept_options* options, const time_limit::terms& terms);

    /// Takes on the work that one of those has abandoned.
    void take_in(const walk& inner);

    /// Takes over the ending and the result of one of those.
    void adopt(walk& branch);

    /// Cancels one of those, whose ending nobody wants any more.
    void dismiss();

    /// Like `run`, for a task that starts such walks, and so needs a serial executor.
    [[nodiscard]] step fork(asio::awaitable<void> task);

    /// Leaves `detached` to end by itself, and ends this call as its deadline or cancellation does.
    /// `keep` lasts until the work has ended.
    void abandon(walk& detached, const std::shared_ptr<keep_list>& keep);

    /// What is kept for each piece of work that has been abandoned inside this call.
    const std::vector<std::weak_ptr<keep_list>>& abandoned() const noexcept { return abandoned_; }

    /// Whether a timeout around this call may give up on it before it ends.
    bool is_abandonable() const noexcept { return detached_ != nullptr; }

    /// If that happens while the call runs and the result lives, `notice` is called, with the call's ending
    /// set to what the timeout gave.
    std::shared_ptr<void> when_abandoned(std::function<void()> notice);

    /// What went wrong in a branch is the cause of whatever ends the next.
    void inherit_cause(const walk& branch) noexcept { ending_.inherit_cause(branch.ending_); }

    /// True once for each account, over all the call's attempts and branches.
    bool is_new_to(const void* account) noexcept
    {
        return std::exchange(trunk().account_, account) != account;
    }

    action advance();

    /// For a walk that is not advanced: its first step, which notes a cancellation that came before it, and
    /// its last, which tells the call around it how it went.
    void heed_caller() noexcept;
    action finish();

    /// Carries out a wait, a stage's coroutine, or an attempt that cannot be made in place.
    asio::awaitable<void> perform();

    /// Runs `task` where cancellation and this call's deadlines reach it, on a serial executor if asked.
    asio::awaitable<void> in_scope(asio::awaitable<void> task, bool serial);

    const attempt& this_attempt() const noexcept { return attempt_; }

    using call_context::conclude;

    /// Call in a `catch` block, with the exception if it is a `system_error`.
    void conclude_with_exception(const boost::system::system_error* thrown);

    bool has_own_ending() const noexcept { return ending_.is_ours(); }
    const error_code& code() const noexcept { return ending_.code(); }
    const std::exception_ptr& exception() const noexcept { return ending_.exception(); }

    /// For an ending that has no value: makes sure that it has an error, whatever a stage has done.
    void require_failure()
    {
        if (kind() == ending::success) [[unlikely]]
            std::ignore = abort("breakwater: a stage ended a call with neither a result nor a rejection");
    }

    /// What to throw for an ending that has no value.
    std::exception_ptr to_exception();

    /// Passes on a cancellation from the caller or the scope around this call.
    void signal(asio::cancellation_type type);

    /// The executor of the work in this call's open scope.
    const asio::any_io_executor& scope_executor() const noexcept;

    duration waited() const noexcept { return waited_; }
    void set_waited(duration total) noexcept { waited_ = total; }
    using call_context::is_cancelled;
    using call_context::runtime;
    bool is_parked() const noexcept { return is_parked_ && !is_stalled_; }
    const plan& stages() const noexcept { return *plan_; }
    job& work() noexcept { return *job_; }
    const kept_options* options() const noexcept { return options_; }

private:
    template <class Executor>
    friend class in_place_scope;
    friend class thread_cache<walk>;
    class link;
    class listening;

    enum class position : unsigned char { starting, waiting, walking, attempting, running_task };

    walk();
    ~walk();

    action go(step next);
    step walk_inward();
    step walk_outward();
    action suspend_for(step next);
    action prepare_attempt();
    step unless_interrupted(step next) { return is_interrupted() ? interrupt() : next; }
    step interrupt();
    void offer_substitution();
    walk& trunk() noexcept { return of(*trunk_); }
    void report_to_parent();
    void adopt_options();
    walk* outer() const noexcept { return static_cast<walk*>(outer_); }
    step after_suspension();
    scope& own_scope();
    asio::awaitable<void> wait();
    asio::awaitable<void> opened(asio::awaitable<void> task);

    bool is_serial();
    time_limit* own_limit() const noexcept;
    bool runs_in_place(bool serial);
    void open_in_place(asio::cancellation_slot from);
    void close_in_place(asio::cancellation_slot inner) noexcept;
    void listen(asio::cancellation_slot from);
    void stop_listening() noexcept;
    void start(const plan& stages, job& work, walk* parent, const kept_options* options);
    handle offshoot(const plan& stages, job& work, walk* parent, const kept_options* options);
    void reset() noexcept;
    void drop_unfinished_business() noexcept;
    void recycle_scope() noexcept;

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

    walk* detached_ = nullptr; // the nearest detached walk: this, or one around it
    std::vector<std::weak_ptr<std::function<void()>>> notices_;
    time_point started_; // only if it is observed
    const void* account_ = nullptr;
    std::vector<std::weak_ptr<keep_list>> abandoned_;
    cancellation_setup in_place_;
    walk* next_spare = nullptr;
};

/// While it lives, the current coroutine is cancelled by `call` alone, and its own settings are kept safe.
template <class Executor>
class in_place_scope {
public:
    /// `call` must have opened its scope.
    in_place_scope(walk& call, const thread_view<Executor>& thread) noexcept
        : call_(call), thread_(thread), callers_(thread.setup())
    {
        thread_.set_up(call.in_place_);
    }

    in_place_scope(const in_place_scope&) = delete;
    in_place_scope& operator=(const in_place_scope&) = delete;

    ~in_place_scope()
    {
        call_.close_in_place(thread_.state().slot());
        thread_.set_up(callers_);
    }

private:
    walk& call_;
    const thread_view<Executor>& thread_;
    cancellation_setup callers_;
};

} // namespace breakwater::detail
