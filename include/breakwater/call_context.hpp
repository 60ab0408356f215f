#pragma once

#include <breakwater/event.hpp>
#include <breakwater/failure.hpp>
#include <breakwater/options.hpp>
#include <breakwater/priority.hpp>
#include <breakwater/stage_hooks.hpp>
#include <breakwater/time.hpp>
#include <breakwater/waker.hpp>

#include <boost/asio/awaitable.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace breakwater {

/// One guarded call, as a stage sees it. Use it only inside the stage's hooks and the coroutines they run.
class call_context {
public:
    call_context(const call_context&) = delete;
    call_context& operator=(const call_context&) = delete;

    // Where and when the call runs.

    /// The caller's executor, or a strand over it.
    inline const asio::any_io_executor& get_executor() const noexcept;

    /// The time on the caller's context. It is read once each time the call passes through the stages.
    inline time_point now();

    /// `now() >= moment`, at a fraction of the cost while `moment` is far off.
    bool has_reached(time_point moment);

    /// The time as of the system's last timer tick, a few milliseconds ago. It is cheap to read.
    time_point coarse_now();

    /// A number in [0, 1) from the caller's context.
    double random();

    // What the caller has asked for.

    /// The earliest deadline around this stage, or `never`.
    inline time_point deadline() const noexcept;

    /// Whether the caller has given up or `deadline()` has passed, so that nothing new may start.
    inline bool is_interrupted();

    /// Whether a value that is at hand may replace a failure. That takes no time, so a per-call deadline does
    /// not forbid it, though a timeout around this stage does.
    bool may_substitute();

    /// False if the call's options say so, or those of a guarded call around it or inside it.
    inline bool is_repeatable() const noexcept;
    inline breakwater::priority priority() const noexcept;
    inline std::int64_t cost() const noexcept;
    inline std::string_view key() const noexcept;

    /// How many attempts the call has begun.
    std::int64_t attempts() const noexcept;

    /// True the first time that it is asked with `token`, over all of the call's retries and hedges.
    bool is_first_time(const void* token);

    /// Whether `is_first_time(token)` would be false. Unlike that, this notes nothing.
    inline bool has_seen(const void* token) noexcept;

    /// Whether another attempt may start while this one runs, as it does under a hedge.
    inline bool may_have_rivals() const noexcept;

    /// Sets `attempt::endpoint` for the attempts inside this stage. The stage's local must keep it alive.
    inline void route_to(const std::string& endpoint) noexcept;
    inline std::string_view endpoint() const noexcept;

    /// What identifies the call's request. A stage may change that for what runs inside it, as a tracer does.
    /// It should then set it back in `leave`.
    trace_context trace() const noexcept;
    void set_trace(trace_context inside);

    // On the way out: how the call has ended so far.

    inline ending kind() const noexcept;

    /// The ending's code, or none for a success. Cheaper than `failure()`.
    inline const error_code& code() const noexcept;

    /// The detail of the ending; for a success, only its kind.
    const breakwater::failure& failure();

    /// Whether `when` is empty or accepts `failure()`.
    bool matches(const failure_predicate& when) { return !when || when(failure()); }

    /// The value that the call has so far, or null if it has none or that is not a `T`.
    template <class T>
    const T* result() const noexcept;

    /// Null unless a deadline or a winning hedge decided when the attempt ended. See `service_judge`.
    inline const breakwater::cut_off* cut_off() const noexcept;

    /// Whether the last attempt is known to have sent nothing, so that even a call that is not repeatable may
    /// be made again.
    inline bool was_unsent() const noexcept;

    /// For a success: whether the value came after a deadline.
    inline bool is_late() const noexcept;

    /// For a late success: whether the service had less than a timeout's length to give it.
    bool is_blameless() const noexcept;

    /// Whether it was running, not waiting, when its per-call deadline passed.
    bool missed_deadline() const noexcept;

    /// How long the last attempt ran, not counting Breakwater's own waits. It is known only if a stage called
    /// `measure_service_time` on the way in, which costs two readings of the clock.
    std::optional<duration> service_time();
    inline bool has_service_time() const noexcept;
    inline void measure_service_time() noexcept;

    /// How many times the call has begun to wait in a queue or a backoff. Any thread may ask.
    inline std::uint32_t waits_begun() const noexcept;

    // Ending the call.

    /// Ends the call with `value`, judged like any other. Throws `std::logic_error` if its type is not the
    /// call's.
    template <class T>
    void set_result(T value);

    /// Drops the value of a failed attempt, before waiting to make another.
    inline void discard_result() noexcept;

    /// Ends the call as a rejection by this stage. `retry_at` is when it is worth trying again. `cause` must
    /// live as long as the stage; it is asked only if someone wants the detail.
    [[nodiscard]] step reject(const error_code& code, time_point retry_at = never,
                              const cause_source* cause = nullptr);

    /// Ends the call as a failure, as if the service had given `code`, or as another call failed.
    [[nodiscard]] step fail(error_code code);
    [[nodiscard]] step fail(const breakwater::failure& shared);

    /// Ends the call as `ending::misuse`, with a `std::logic_error`.
    [[nodiscard]] step abort(const char* why);

    /// A stage makes another attempt, or would if it could. If the call still fails, that sets
    /// `failure::retries_used_up`.
    void note_retrying();

    /// Tells the pipeline's registry, if it has one, what this stage did.
    inline void report(event_kind kind, const error_code& code = {}, duration delay = {});

    /// Calls `listener` at once for each further event of this call, in place of any earlier listener.
    void on_event(std::function<void(const event&)> listener);

    // Waiting.

    /// Prepares the wait that returning `step::wait` begins. It lasts until `until`, or until the waker is
    /// used. Cancellation or a deadline ends it at once, and sends the call outward.
    waker suspend(time_point until = never);

    /// Such a wait until `until`, with the time counted as the service's and not as ours.
    [[nodiscard]] step stall(time_point until);

    /// Runs `task` under the deadlines around this stage, and then goes `inward` or `outward`. If the task
    /// ends the call, by throwing, rejecting it or setting a result, the call goes outward regardless.
    /// Cancellation reaches the task, and the call waits for it to unwind.
    [[nodiscard]] step run(asio::awaitable<void> task, step then);

    /// A task that may have moved to another executor awaits this before it uses the call again.
    asio::awaitable<void> return_to_executor();

    /// If a stage around this one abandons the attempt while the returned handle lives, `notice` is called,
    /// and sees the call as cut off. The handle is null if no stage can abandon the attempt.
    template <std::invocable Notice>
    [[nodiscard]] std::shared_ptr<void> when_abandoned(Notice notice);

protected:
    call_context() = default;
    ~call_context() = default;
};

} // namespace breakwater

#include <breakwater/detail/call_context_inline.hpp>
