#pragma once

#include <breakwater/attempt.hpp>
#include <breakwater/call_context.hpp>
#include <breakwater/detail/asio_internals.hpp>
#include <breakwater/time_limit.hpp>

#include <memory>
#include <span>
#include <tuple>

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
    walk* enclosing;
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

    using handle = pooled<walk>;

    walk();
    ~walk();

    /// `stages`, `work` and `options` must outlive the walk.
    static handle begin(const plan& stages, job& work, const caller& from, const kept_options* options);
    void recycle() noexcept;

    /// The first action, and the one after each that has been carried out.
    action start();
    action advance();

    /// Carries out a wait, a stage's coroutine, or an attempt that cannot be made in place.
    asio::awaitable<void> perform();

    const attempt& this_attempt() const noexcept { return attempt_; }

    /// What an `in_place_scope` is to give its coroutine.
    const cancellation_setup& in_place() const noexcept { return *in_place_; }

    /// Whether a user's coroutine may have ended on another executor, as one that offloads its work does.
    /// Nothing else may be done with the call until it is back.
    bool is_away();

    using call_context::conclude;

    /// Call in a `catch` block, with the exception if it is a `system_error`. Each coroutine has its own two
    /// clauses, because sorting exceptions here would cost another throw.
    void conclude_with_exception(const boost::system::system_error* thrown);

    bool has_own_ending() const noexcept { return ending_.is_ours(); }
    std::exception_ptr exception() const noexcept { return ending_.exception(); }

    /// For an ending that has no value: makes sure that it has an error, whatever a stage has done.
    void require_failure()
    {
        if (kind() == ending::success) [[unlikely]]
            std::ignore = abort("breakwater: a stage ended a call with neither a result nor a rejection");
    }

    /// What to throw for an ending that has no value.
    std::exception_ptr to_exception();

    // The rest is for the library's own stages, which may do more with a call than others can.

    static walk& of(call_context& call) noexcept { return static_cast<walk&>(call); }

    /// True once for each account, over all the call's attempts and branches.
    bool is_new_to(const void* account) noexcept
    {
        return std::exchange(trunk().account_, account) != account;
    }

    /// Whether a timeout around this call may give up on it before it ends.
    bool is_abandonable() const noexcept { return detached_ != nullptr; }

    /// What is kept for each piece of work that has been abandoned inside this call.
    std::span<const std::weak_ptr<keep_list>> abandoned() const noexcept
    {
        return detour_ ? detour_->abandoned : std::span<const std::weak_ptr<keep_list>>();
    }

    /// Passes on a cancellation from the caller or the scope around this call.
    void signal(asio::cancellation_type type);

    duration waited() const noexcept { return waited_; }
    using call_context::is_cancelled;
    using call_context::runtime;

    walk* next_spare = nullptr;

private:
    friend class forking; // everything to do with walks that branch off this one

    enum class position : unsigned char { starting, walking, attempting, waiting, running_task };

    // Through the stages.
    template <class Path>
    action take(Path usual);
    action go(step next);
    step walk_inward();
    step walk_outward();
    action prepare_attempt();
    action suspend_for(step next);
    step after_detour();
    step interrupt();
    void offer_substitution();
    void heed_caller() noexcept;
    action finish();
    void report_to_parent();
    void take_in(const walk& inner);

    // Into a cancellation scope.
    scope& own_scope();
    time_limit* own_limit() const noexcept;
    bool is_serial();
    bool runs_in_place(bool serial);
    const cancellation_setup& open_scope(asio::cancellation_slot from);
    asio::awaitable<void> in_scope(asio::awaitable<void> task, bool serial);
    asio::awaitable<void> run_in_place(asio::awaitable<void> task);
    asio::awaitable<void> hand_over(asio::awaitable<void> task);
    asio::awaitable<void> spawn(asio::awaitable<void> task);
    asio::awaitable<void> opened(asio::awaitable<void> task);
    asio::awaitable<void> wait();

    // From the pool and back.
    static handle make(const plan& stages, job& work, const caller& from);
    void enter(walk& parent);
    void adopt_options(const kept_options& options);
    void add_limit(time_point deadline);
    void tidy() noexcept;

    walk& trunk() noexcept { return of(*trunk_); }
    walk* outer() const noexcept { return static_cast<walk*>(outer_); }

    position position_ = position::starting;
    executor_kind executor_kind_ = executor_kind::polymorphic;
    bool caller_throws_ = true;
    bool is_branch_ = false;
    bool is_parked_ = false;
    std::uint32_t first_depth_ = 0;
    attempt attempt_;
    asio::cancellation_state caller_state_;
    std::shared_ptr<scope> scope_;
    const cancellation_setup* in_place_ = nullptr; // while the scope is open in a driver's own coroutine
    walk* detached_ = nullptr;                     // the nearest detached walk: this, or one around it
    time_point started_;                           // only if it is observed
    const void* account_ = nullptr;
};

/// While it lives, the current coroutine is cancelled as `inside` says, and its own settings are kept safe.
template <class Executor>
class in_place_scope {
public:
    in_place_scope(const thread_view<Executor>& thread, const cancellation_setup& inside) noexcept
        : thread_(thread), callers_(thread.setup())
    {
        thread_.set_up(inside);
    }

    in_place_scope(const in_place_scope&) = delete;
    in_place_scope& operator=(const in_place_scope&) = delete;
    ~in_place_scope() { thread_.set_up(callers_); }

private:
    const thread_view<Executor>& thread_;
    cancellation_setup callers_;
};

} // namespace breakwater::detail
