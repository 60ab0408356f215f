#pragma once

#include <breakwater/errc.hpp>
#include <breakwater/retry_advice.hpp>
#include <breakwater/time.hpp>

#include <boost/system/system_error.hpp>

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <typeinfo>

namespace breakwater {

/// How a call ended, which decides what each policy does about it.
enum class ending : unsigned char {
    success,   ///< The call gave a good value.
    failure,   ///< The call failed, or a timeout cut it off while it ran.
    rejection, ///< A policy refused it, its time ran out while it waited, or it missed its per-call deadline.
    cancellation, ///< The caller gave up.
    misuse,       ///< The program is at fault, as when a cache is given no key. No policy acts on it.
};

/// How many kinds of ending there are.
inline constexpr std::size_t ending_count = static_cast<std::size_t>(ending::misuse) + 1;

/// The enumerator's name.
std::string_view to_string(ending kind) noexcept;

/// An error of the call's own.
struct call_error {
    error_code code;
    std::exception_ptr exception; ///< Null unless it was thrown.

    explicit operator bool() const noexcept { return code.failed(); }
};

/// The exception's text if the error is an exception with no code of its own, and otherwise the code's
/// message.
std::string to_string(const call_error& error);

/// Knows the error that makes a policy refuse calls; see `call_context::reject`.
class cause_source {
public:
    virtual call_error cause() const = 0;

protected:
    ~cause_source() = default;
};

/// The facts about an attempt that was not left to end in its own time.
struct cut_off {
    enum class reason : unsigned char { timeout, deadline, hedge };

    reason by = reason::timeout;
    duration service_time{};        ///< How long it ran, not counting Breakwater's own waits.
    bool had_whole_timeout = false; ///< That was at least 90% of a timeout's limit.
    bool loop_was_stalled = false;  ///< Our own event loop was late, so nothing is known about the service.
};

/// A borrowed value of any type.
class value_view {
public:
    value_view() = default;

    template <class T>
    explicit value_view(const T* value) noexcept : value_(value), type_(&typeid(T))
    {
    }

    explicit operator bool() const noexcept { return value_ != nullptr; }

    /// The value, or null if there is none or it is not a `T`.
    template <class T>
    const T* get_if() const noexcept
    {
        return type_ && *type_ == typeid(T) ? static_cast<const T*>(value_) : nullptr;
    }

private:
    const void* value_ = nullptr;
    const std::type_info* type_ = nullptr;
};

/// Any ending but success, as predicates and fallbacks see it.
struct failure {
    ending kind = ending::failure;
    error_code code;              ///< Always set.
    std::exception_ptr exception; ///< What the call threw, if it did.
    std::string policy;           ///< The policy that refused or timed out; empty for the call's own error.
    std::string pipeline;         ///< The name of that policy's pipeline, if it has one.
    std::optional<duration> retry_after; ///< How long until it is worth trying again, where that is known.
    call_error cause;                    ///< The real error behind a rejection or timeout.
    value_view value;                    ///< The value that counted as a failure. Do not keep it.
    bool missed_deadline = false;        ///< It was running, not waiting, when its per-call deadline passed.
    bool is_permanent = false;           ///< The service answered "no", so another attempt would not help.
    bool is_duplicate = false; ///< The service is still running another attempt of the same request.
    std::optional<breakwater::cut_off> cut_off = {}; ///< Set if a deadline or a hedge ended the attempt.
    retry_advice advice = retry_advice::none;        ///< What the service has said about another attempt.

    /// This call, a guarded call inside it or the service has retried already, so its caller should not.
    bool retries_used_up = false;

    /// Whether the call threw an `Exception`, or one derived from it.
    template <class Exception>
    bool threw() const noexcept
    {
        try {
            if (exception)
                std::rethrow_exception(exception);
        } catch (const Exception&) {
            return true;
        } catch (...) {
            return false;
        }
        return false;
    }
};

/// Narrows the failures that a policy acts on. If it throws, the call fails with that exception.
using failure_predicate = std::function<bool(const failure&)>;

/// The exception for rejections, timeouts and cancellations.
class error : public boost::system::system_error {
public:
    explicit error(failure details);

    const failure& details() const noexcept { return *details_; }

private:
    std::shared_ptr<const failure> details_; // shared, because copying an exception must not throw
};

} // namespace breakwater
