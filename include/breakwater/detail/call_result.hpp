#pragma once

#include <breakwater/detail/thread_cache.hpp>
#include <breakwater/failure.hpp>

#include <memory>
#include <optional>
#include <string_view>

namespace breakwater::detail {

/// The policy behind one of our own endings.
struct origin {
    std::string_view policy;
    std::string_view pipeline;
};

/// Whether anything has told a call to stop, at the moment that it ends.
struct interrupt_status {
    bool is_cancelled = false;
    bool has_expired = false; ///< A deadline has passed,
    origin deadline_of = {};  ///< and it was this policy's.

    /// Set if an attempt was running, and a deadline or a hedge decided when it ended.
    std::optional<cut_off> attempt = {};
};

/// An error that an attempt threw or returned.
struct raised_error : call_error {
    std::optional<duration> retry_after = {};
    bool is_permanent = false;
    bool is_duplicate = false;
    retry_advice advice = retry_advice::none;
};

/// What a call has only once something has gone wrong.
struct error_state {
    void recycle() noexcept;

    failure latest;
    origin by;                              // not yet copied into `latest`
    time_point retry_at = never;            // likewise
    const cause_source* refusal_cause = {}; // likewise
    call_error last_error;
    std::optional<failure> nested; ///< How the latest guarded call inside this attempt failed.
    bool is_bare = true;           ///< `latest` has only a code, so there is nothing to clear.
    error_state* next_spare = nullptr;
};

/// Decides how a call ended. No other code chooses between the kinds of `ending`.
class call_result {
public:
    ending kind() const noexcept { return kind_; }
    const error_code& code() const noexcept
    {
        return kind_ != ending::success ? errors_->latest.code : no_code;
    }
    std::exception_ptr exception() const noexcept
    {
        return kind_ != ending::success ? errors_->latest.exception : nullptr;
    }

    /// Whether Breakwater made this ending, in place of whatever the call gave.
    bool is_ours() const noexcept { return source_ == source::library; }
    bool is_late() const noexcept { return source_ == source::late_value; }

    const cut_off* cut_short() const noexcept
    {
        const bool has_detail = kind_ != ending::success || is_late();
        return has_detail && errors_->latest.cut_off ? &*errors_->latest.cut_off : nullptr;
    }

    /// Names are copied only here, because most rejections are never asked for them.
    failure& details();

    /// When a rejected call is worth making again, or `never`.
    time_point retry_at() const noexcept { return is_ours() ? errors_->retry_at : never; }

    /// Forgets the last ending, but not its cause.
    void reset() noexcept
    {
        kind_ = ending::success;
        source_ = source::call;
        if (errors_) [[unlikely]]
            errors_->nested.reset();
    }

    /// The call gave a good value. It stays late if a guarded call inside it was.
    void succeed() noexcept
    {
        kind_ = ending::success;
        source_ = is_late() ? source::late_value : source::call;
    }
    void succeed_late(const std::optional<cut_off>& attempt);

    /// The call gave an error. `thrown` is the detail that it carried, if it was one of ours.
    void fail(raised_error raised, const failure* thrown, const interrupt_status& status);

    /// A policy refused the call.
    void reject(const error_code& code, const origin& by, time_point retry_at, const cause_source* cause);

    /// A policy failed the call in the service's stead.
    void inject(error_code code, origin by);

    /// The call shares another's failure.
    void share(const failure& theirs);

    /// The caller gave up, or a deadline passed, and the call gave nothing.
    void interrupt(const interrupt_status& status);

    void misuse(std::exception_ptr exception);

    /// A task starts with its parent's causes, and the parent later adopts its ending.
    void inherit_cause(const call_result& other);
    void adopt(call_result& task);

    /// A guarded call inside this attempt has ended. Its detail is kept in case its bare code is passed on.
    void note_nested_success(const call_result& nested);
    void note_nested_failure(const failure& nested);
    bool nested_was_duplicate() const noexcept
    {
        return errors_ && errors_->nested && errors_->nested->is_duplicate;
    }

private:
    enum class source : unsigned char { call, late_value, library };

    static constexpr error_code no_code{};

    error_state& full_state();
    failure& restart_as(ending kind, call_error raised);
    void replace(ending kind, const error_code& code, const origin& by);
    call_error cause_of(error_code code) const noexcept;

    pooled<error_state> errors_;
    ending kind_ = ending::success;
    source source_ = source::call;
};

} // namespace breakwater::detail
