#pragma once

#include <breakwater/detail/thread_cache.hpp>
#include <breakwater/failure.hpp>

#include <memory>
#include <string_view>

namespace breakwater::detail {

/// The policy behind one of our own endings.
struct origin {
    std::string_view policy;
    std::string_view pipeline;
};

/// What stands around a call at the moment it ends.
struct circumstances {
    bool cancelled = false;   ///< The caller has given up.
    bool expired = false;     ///< A deadline has passed.
    bool was_waiting = false; ///< The time until then went on our own waits.
    bool is_per_call = false; ///< It was the caller's own.
    origin deadline_of = {};  ///< Whose deadline it was.
};

/// What a call has only once something has gone wrong.
struct trouble {
    void recycle() noexcept;
    void forget_detail() noexcept;

    failure latest;
    origin by;
    time_point retry_at = never;
    call_error last_error;
    std::unique_ptr<failure> nested;
    bool is_bare = true; ///< It has no more than a code, an origin and a time to retry.
    trouble* next_spare = nullptr;
};

/// Decides how a call ended. No other code chooses between the four kinds.
class ending_record {
public:
    ending kind() const noexcept { return kind_; }
    const error_code& code() const noexcept
    {
        return kind_ != ending::success ? trouble_->latest.code : no_code;
    }
    std::exception_ptr exception() const noexcept
    {
        return kind_ != ending::success ? trouble_->latest.exception : nullptr;
    }
    bool is_late() const noexcept { return timing_ != timing::in_time; }
    bool is_blameless() const noexcept { return timing_ > timing::late; }

    bool missed_deadline() const noexcept
    {
        return kind() == ending::success ? timing_ == timing::late_for_caller
                                         : trouble_->latest.missed_deadline;
    }

    /// Whether Breakwater made this ending, in place of whatever the call gave.
    bool is_ours() const noexcept { return ours_; }

    /// When a rejected call is worth making again, or `never`.
    time_point retry_at() const noexcept { return ours_ ? trouble_->retry_at : never; }

    /// Names are copied only here, because most rejections are never asked for them.
    failure& details();

    void begin_attempt() noexcept
    {
        timing_ = timing::in_time;
        has_nested_failure_ = false;
    }

    /// The call gave a good value.
    void succeed(const circumstances& around = {}) noexcept
    {
        kind_ = ending::success;
        ours_ = false;
        if (around.expired)
            timing_ = lateness(around);
    }

    /// The call gave an error. `thrown` is the detail that it carried, if it was one of ours.
    void fail(call_error raised, const failure* thrown, const circumstances& around);

    /// A policy refused the call.
    void reject(const error_code& code, const origin& by, time_point retry_at);

    /// A policy failed the call in the service's stead.
    void inject(error_code code, origin by);

    /// The call shares another's failure.
    void share(const failure& theirs);

    /// The caller gave up, or a deadline passed, and the call gave nothing.
    void cut_off(const circumstances& around);

    /// A branch takes up the causes known so far; the call that it came from then takes over its ending.
    void inherit_cause(const ending_record& trunk);
    void adopt(const ending_record& branch);

    /// The library was misused. No policy may retry that, hide it or blame the service for it.
    void abort(std::exception_ptr exception);

    /// A guarded call inside this one succeeded. If it was late, so is this.
    void note_nested_success(const ending_record& nested) noexcept
    {
        timing_ = nested.timing_;
        has_nested_failure_ = false;
    }

    /// A guarded call inside this one did not. The detail is kept in case its bare code is passed on.
    void note_nested_failure(const failure& nested);

    /// Lets go of exceptions, and forgets causes, before the record serves another call.
    void clear() noexcept
    {
        trouble_.reset();
        begin_attempt();
        succeed();
    }

private:
    static constexpr error_code no_code{};

    enum class timing : unsigned char { in_time, late, late_from_waiting, late_for_caller };

    static timing lateness(const circumstances& around) noexcept
    {
        if (around.was_waiting)
            return timing::late_from_waiting;
        return around.is_per_call ? timing::late_for_caller : timing::late;
    }

    trouble& in_full();
    failure& restart_as(ending kind, call_error raised);
    void replace(ending kind, const error_code& code, const origin& by);
    call_error cause_of(error_code code) const noexcept;

    ending kind_ = ending::success;
    timing timing_ = timing::in_time;
    bool ours_ = false;
    bool has_nested_failure_ = false;
    pooled<trouble> trouble_;
};

} // namespace breakwater::detail
