#pragma once

#include <breakwater/attempt.hpp>
#include <breakwater/call_context.hpp>
#include <breakwater/detail/call_result.hpp>
#include <breakwater/detail/cancellation_setup.hpp>
#include <breakwater/detail/kept_options.hpp>
#include <breakwater/detail/limit_node.hpp>
#include <breakwater/detail/local_stack.hpp>
#include <breakwater/detail/operation.hpp>
#include <breakwater/detail/stage_list.hpp>
#include <breakwater/result_traits.hpp>

#include <atomic>

namespace breakwater::detail {

class cancel_scope;
class context_service;
struct call_tree;
struct suspension;

inline constexpr time_point unread = time_point::min();

/// What an executor's type says about running its handlers one at a time.
enum class executor_kind : unsigned char {
    polymorphic, ///< Ask at run time; it can hold a strand if the answer is no.
    fixed,       ///< Ask at run time; it cannot hold a strand.
    serial,      ///< It does.
};

enum class cancel_reason : unsigned char { none, caller, lost_hedge };

enum class repeat_rule : unsigned char {
    allowed,
    forbidden_inside, ///< A call inside this one must not be repeated. Other calls inside it may be.
    forbidden,
};

/// Why the start of each attempt is noted, apart from deadlines.
enum class attempt_timing : unsigned char { none, in_case_of_hedge, wanted };

/// The coroutine that awaits a call.
struct caller {
    const asio::any_io_executor* executor;
    asio::cancellation_state state;
    bool throws;
    executor_kind kind;
};

/// What the driver does next.
struct action {
    enum class kind : unsigned char { attempt, await_event, finish };

    kind what;
    union {
        cancellation_setup* scope; ///< For an attempt; null if nothing can cancel it.
        async_event* event;
    };
};

// For a call that has a `call_tree`; in trace_context.cpp.
const trace_context* trace_of(const execution& call) noexcept;
bool has_listener(const execution& call) noexcept;

/// The state that every call has. It lives in the frame of the call's driver.
struct execution final : call_context {
    /// `list`, `work` and `given` must outlive the execution.
    execution(const stage_list& list, erased_operation& work, const caller& from, const kept_options* given,
              std::uint32_t floor = 0) noexcept
        : stages(&list),
          operation(&work),
          executor(from.executor),
          options(given),
          caller_state(from.state),
          fsm(floor),
          runs_on(from.kind),
          caller_throws(from.throws)
    {
    }

    ~execution()
    {
        if (locals.top() || scope || tree || pause)
            release_resources();
    }

    static execution& of(call_context& call) noexcept { return static_cast<execution&>(call); }
    static const execution& of(const call_context& call) noexcept
    {
        return static_cast<const execution&>(call);
    }

    // For the driver; in execution.cpp.

    /// The first action of a driver, and the one after each that it has carried out.
    action start(execution* enclosing);
    action resume();

    attempt current_attempt() noexcept
    {
        return {attempts_made,
                deadline(),
                endpoint ? *endpoint : std::string_view(),
                rank,
                repeat != repeat_rule::forbidden,
                unsent_mark(is_unsent),
                tree ? trace_of(*this) : nullptr};
    }

    /// Whether a user's coroutine may have ended on another executor, as one that offloads its work does.
    /// Nothing else may be done with the call until it is back.
    bool is_off_executor();

    // How attempts end; in conclusion.cpp.

    template <class T>
    void conclude(const T& value)
    {
        if constexpr (can_fail<T>) {
            const bool is_duplicate = is_conflict(value) && may_be_duplicate();
            const error_code code = is_duplicate ? conflict_code() : result_traits<T>::error(value);
            if (code) [[unlikely]] {
                conclude_with_error({{code, exception_in(value)},
                                     retry_after_in(value),
                                     is_permanent(value),
                                     is_duplicate,
                                     advice_in(value)});
                return;
            }
        }
        if (limit || stages->classify)
            conclude_with_value();
        else
            verdict.succeed();
    }

    /// Call it in a `catch` block, with the exception if it is a `std::exception`. Each coroutine has its own
    /// two clauses, because sorting exceptions here would cost another throw.
    void conclude_with_exception(const std::exception* thrown);
    void conclude_with_error(raised_error raised, const breakwater::failure* thrown = nullptr);
    void conclude_with_value();
    void conclude_as_interrupted();
    bool may_be_duplicate() const noexcept;
    interrupt_status status();
    duration service_time_until(time_point moment) const noexcept;

    /// For an ending that has no value: makes sure that it has an error, whatever a stage has done.
    void require_failure();

    /// What to throw for an ending that has no value.
    std::exception_ptr to_exception();

    // Small helpers; in call_context.cpp.

    cancel_reason cancellation() const noexcept
    {
        return tree ? inherited_cancellation() : gave_up.load(std::memory_order_relaxed);
    }
    cancel_reason inherited_cancellation() const noexcept;
    bool owns_limit() const noexcept { return limit && limit->owner == this; }
    stage& current_stage() const noexcept { return *stages->entries[fsm.depth() - 1].instance; }
    origin current_origin() const noexcept;
    erased_operation& operation_giving(const std::type_info& type) const;
    context_service& service() { return known_service ? *known_service : find_service(); }
    context_service& find_service();
    time_point read_clock();
    bool is_watched() const noexcept { return stages->observed_by || (tree && has_listener(*this)); }
    void publish(event_kind kind, std::string_view policy, const error_code& code, duration delay = {});

    /// Destroys the locals of the stage at `depth` and of those inside it.
    void release_locals_from(std::uint32_t depth) noexcept;
    void release_resources() noexcept;

    const stage_list* stages;
    erased_operation* operation;
    const asio::any_io_executor* executor;
    const kept_options* options;
    asio::cancellation_state caller_state;
    context_service* known_service = nullptr;
    limit_node* limit = nullptr; ///< The innermost.
    const std::string* endpoint = nullptr;

    // Each is made when it is first needed, and is owned here.
    cancel_scope* scope = nullptr;
    call_tree* tree = nullptr;
    suspension* pause = nullptr;

    std::int64_t attempts_made = 0; ///< For a task, the number of its latest attempt.
    time_point time = unread;
    time_point attempt_started = unread;
    time_point call_started; ///< Only if the pipeline is observed.
    call_result verdict;
    pipeline_fsm fsm;
    std::atomic<std::uint32_t> waits = 0;
    std::uint32_t drains_before = 0; ///< How many drains had begun when the outermost call around it did.
    std::atomic<cancel_reason> gave_up = cancel_reason::none;
    repeat_rule repeat = repeat_rule::allowed;
    attempt_timing timing = attempt_timing::none;
    breakwater::priority rank = breakwater::priority::normal;
    bool is_unsent = false;
    executor_kind runs_on;
    bool caller_throws;
    local_stack locals;
};

// In call_tree.cpp.

/// The guarded call that `call` runs inside, or the call that spawned it; or null.
execution* parent_of(const execution& call) noexcept;
bool is_abandonable(const execution& call) noexcept;
bool is_inside_task(const execution& call) noexcept;
bool has_mark(execution& call, const void* token) noexcept;
std::shared_ptr<void> notify_on_abandonment(execution& call, std::function<void()> notice);

} // namespace breakwater::detail
