#pragma once

#include <breakwater/detail/detour.hpp>
#include <breakwater/detail/ending_record.hpp>
#include <breakwater/detail/job.hpp>
#include <breakwater/detail/kept_options.hpp>
#include <breakwater/detail/local_stack.hpp>
#include <breakwater/detail/plan.hpp>
#include <breakwater/event.hpp>
#include <breakwater/failure.hpp>
#include <breakwater/options.hpp>
#include <breakwater/result_traits.hpp>
#include <breakwater/time.hpp>
#include <breakwater/waker.hpp>

#include <boost/asio/awaitable.hpp>

#include <atomic>
#include <cstdint>
#include <utility>

namespace breakwater {

class time_limit;

namespace detail {
class forking;
class runtime;
class walk;
} // namespace detail

/// Where a stage sends the call next.
enum class step {
    inward,  ///< To the stages inside this one, and at last to the user's call.
    outward, ///< Back to the stages around this one.
    wait,    ///< Nowhere, until the wait begun by `call_context::suspend` is over.
    run,     ///< Into a coroutine; see `call_context::run`.
};

/// One guarded call, as a stage sees it. Use it only inside the stage's hooks and the coroutines they run.
class call_context {
public:
    call_context(const call_context&) = delete;
    call_context& operator=(const call_context&) = delete;

    /// The caller's executor.
    const asio::any_io_executor& get_executor() const noexcept { return *executor_; }

    /// The time on the caller's context. Read once each time the call passes through the stages.
    time_point now()
    {
        if (now_ == unread)
            now_ = read_clock();
        return now_;
    }

    /// A number in [0, 1) from the caller's context.
    double random();

    /// The earliest deadline around this stage, or `never`.
    time_point deadline() const noexcept;

    /// Whether the caller has given up or `deadline()` has passed, so that nothing new may start.
    bool is_interrupted() { return is_cancelled() || (limit_ && now() >= deadline()); }

    /// Whether a value that is at hand may replace a failure. That takes no time, so a per-call deadline does
    /// not forbid it, though a timeout around this stage does.
    bool may_substitute();

    /// The call's options. It is not repeatable if a guarded call around it, or one that has begun inside it,
    /// is not.
    bool is_repeatable() const noexcept { return is_repeatable_; }
    std::int64_t cost() const noexcept { return options_ ? options_->cost : 1; }
    std::string_view key() const noexcept { return options_ ? options_->key() : std::string_view(); }

    /// On the way out: how the call has ended so far.
    ending kind() const noexcept { return ending_.kind(); }

    /// For a success: whether the value came after a deadline.
    bool is_late() const noexcept { return ending_.is_late(); }

    /// For a late success: whether the time went on our own waits, so that the service is not to blame.
    bool is_blameless() const noexcept { return ending_.is_blameless(); }

    /// Whether it was running, not waiting, when its per-call deadline passed.
    bool missed_deadline() const noexcept { return ending_.missed_deadline(); }

    /// The ending's code, or none for a success. Cheaper than `failure()`.
    const error_code& code() const noexcept { return ending_.code(); }

    /// The detail of the ending; for a success, only its kind.
    const breakwater::failure& failure();

    /// Whether `when` is empty or accepts `failure()`.
    bool matches(const failure_predicate& when) { return !when || when(failure()); }

    /// The value that the call has so far, or null if it has none or that is not a `T`.
    template <class T>
    const T* result() const noexcept
    {
        return job_->view().get_if<T>();
    }

    /// Ends the call with `value`, judged like any other. Throws `std::logic_error` if its type is not the
    /// call's.
    template <class T>
    void set_result(T value)
    {
        auto& result = job_as<T>().result;
        ending_.begin_attempt();
        conclude(result.emplace(std::move(value)));
    }

    /// Drops the value of a failed attempt, before waiting to make another.
    void discard_result() noexcept { job_->discard(); }

    /// Ends the call as a rejection by this stage. `retry_at` is when it is worth trying again.
    [[nodiscard]] step reject(const error_code& code, time_point retry_at = never);

    /// Ends the call as a failure, as if the service had given `code`, or as another call failed.
    [[nodiscard]] step fail(error_code code);
    [[nodiscard]] step fail(const breakwater::failure& shared);

    /// Ends the call with a `std::logic_error` that no policy acts on, because the program is at fault.
    [[nodiscard]] step abort(const char* why);

    /// Tells the pipeline's registry, if it has one, what this stage did.
    void report(event_kind kind, const error_code& code = {}, duration delay = {})
    {
        if (observer_) [[unlikely]]
            report_as(current_stage_name(), kind, code, delay);
    }

    /// Prepares the wait that returning `step::wait` begins. It lasts until `until`, or until the waker is
    /// used. Cancellation or a deadline ends it at once, and sends the call outward.
    waker suspend(time_point until = never);

    /// Such a wait until `until`, with the time counted as the service's and not as ours.
    [[nodiscard]] step stall(time_point until);

    /// Runs `task` under the deadlines around this stage, and then goes `inward` or `outward`. If the task
    /// ends the call, by throwing, rejecting it or setting a result, the call goes outward regardless.
    /// Cancellation reaches the task, and the call waits for it to unwind.
    [[nodiscard]] step run(asio::awaitable<void> task, step then);

protected:
    call_context() = default;
    ~call_context() = default;

    template <class T>
    void conclude(const T& value)
    {
        if constexpr (detail::can_fail<T>) {
            if (const error_code code = result_traits<T>::error(value)) {
                conclude_with_error({code, exception_in(value)}, nullptr);
                if constexpr (detail::hints_retry<T>)
                    ending_.details().retry_after = result_traits<T>::retry_after(value);
                return;
            }
        }
        if (limit_ || plan_->classify)
            conclude_with_value();
        else
            ending_.succeed();
    }

    void conclude_with_error(call_error raised, const breakwater::failure* thrown);
    detail::circumstances circumstances_at(time_point moment) const noexcept;
    detail::runtime& runtime();
    detail::detour& own_detour();
    void report_as(std::string_view policy, event_kind kind, const error_code& code, duration delay = {});
    void report_if_timed_out();
    stage& current_stage() const noexcept { return *plan_->route[depth_ - 1].where; }

    bool is_cancelled() const noexcept
    {
        return gave_up_.load(std::memory_order_relaxed) || (outer_ && outer_->is_cancelled());
    }

    static constexpr time_point unread = time_point::min();

    const detail::plan* plan_ = nullptr;
    detail::job* job_ = nullptr;
    const asio::any_io_executor* executor_ = nullptr;
    detail::observer* observer_ = nullptr;
    detail::runtime* runtime_ = nullptr;
    call_context* parent_ = nullptr; // the guarded call that this one runs inside
    call_context* outer_ = nullptr;  // the parent, or the call that this is detached from, until abandoned
    const detail::kept_options* options_ = nullptr;
    time_limit* limit_ = nullptr; // the innermost; the chain goes on through the parent's
    std::int64_t attempts_ = 0;   // kept in the trunk
    duration waited_{};           // in our queues and backoff, counted on from the parent's figure
    call_context* trunk_ = this;  // the call that this is a branch of, at any remove, or itself
    time_point now_ = unread;
    std::uint32_t depth_ = 0; // how many stages the call is inside
    std::atomic<bool> gave_up_ = false;
    bool is_marked_once_ = false; // by its options or an outer call's
    bool is_repeatable_ = true;   // not marked, and nothing marked has begun inside it
    detail::pooled<detail::detour> detour_;
    detail::local_stack locals_;
    detail::ending_record ending_;

private:
    friend class detail::walk;
    friend class detail::forking;
    friend class time_limit;
    template <class Local>
    friend class stateful_stage;

    template <class T>
    static std::exception_ptr exception_in([[maybe_unused]] const T& value) noexcept
    {
        if constexpr (detail::is_outcome<T>)
            return value.has_exception() ? value.assume_exception() : nullptr;
        else
            return nullptr;
    }

    template <class T>
    detail::job_with_result<T>& job_as()
    {
        require_result_type(typeid(T));
        return static_cast<detail::job_with_result<T>&>(*job_);
    }

    void require_result_type(const std::type_info& type) const;
    void conclude_with_value();
    std::string_view current_stage_name() const noexcept;
    time_point read_clock();
};

} // namespace breakwater
