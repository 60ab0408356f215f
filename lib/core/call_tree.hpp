#pragma once

#include <breakwater/call_context.hpp>
#include <breakwater/detail/asio_internals.hpp>

#include <boost/container/small_vector.hpp>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace breakwater::detail {

/// Things that must last as long as some abandoned work, such as its permits.
class keep_list {
public:
    /// `outer` is the list of the abandoned work that this work was inside, if any.
    explicit keep_list(std::shared_ptr<keep_list> outer) noexcept : outer_(std::move(outer)) {}
    keep_list(const keep_list&) = delete;
    keep_list& operator=(const keep_list&) = delete;
    ~keep_list();

    /// The calls around the work leave their stages on different executors.
    void add(std::shared_ptr<void> thing);

private:
    std::shared_ptr<keep_list> outer_;
    std::mutex mutex_;
    std::vector<std::shared_ptr<void>> things_;
};

enum class call_role : unsigned char {
    root,
    nested,   ///< A guarded call inside an attempt of its parent.
    cleanup,  ///< A nested call that is free of a cancellation, because the attempt reset its state after it.
    task,     ///< Spawned by one of its parent's stages.
    gathered, ///< A task of a `gather`. It is a call of its own, and not another attempt of its parent.
    detached, ///< A task that its parent has left behind.
};

/// A call's place among the calls around it and inside it. Only calls that nest, fork, wait or are traced
/// have one.
struct call_tree : recycled {
    struct mark {
        const void* token;
        std::int64_t attempt;
    };

    struct abandoned_work {
        std::weak_ptr<keep_list> kept;
        std::uint32_t number;
    };

    static call_tree& of(execution& call) { return call.tree ? *call.tree : *(call.tree = new call_tree); }

    bool is_nested() const noexcept { return role == call_role::nested || role == call_role::cleanup; }

    call_role role = call_role::root;
    bool has_retried = false; ///< Or a call inside it has, and failed all the same.
    execution* parent = nullptr;
    execution* cancelled_with = nullptr;  ///< The nearest call around it that has a `gave_up` of its own.
    execution* detachable_task = nullptr; ///< The nearest: this call, or one around it.

    duration waited{}; ///< In our queues and backoff, by this call and those inside it.
    duration waited_before_attempt{};

    /// A stand-in for the one outer limit that applies, for a call that must not refer to the whole chain.
    std::optional<limit_node> outer_limit;

    trace_context trace;
    std::shared_ptr<const std::function<void(const event&)>> listener;

    std::weak_ptr<keep_list> kept; ///< Of a task that has been detached.

    boost::container::small_vector<mark, 2> marks;
    std::vector<abandoned_work> abandoned;
    std::vector<std::weak_ptr<std::function<void()>>> abandonment_notices; ///< Of a detachable task.
};

/// The guarded call whose attempt the awaiting coroutine is in, or null.
asio::awaitable<execution*> enclosing_call(as_driver tag);

/// The deadline of the running attempt of `call`. Once the attempt has been cancelled and has reset its
/// cancellation state, it is cleaning up, and only the deadlines that have not passed hold.
time_point deadline_inside(execution& call);

/// Makes `call` a guarded call inside the running attempt of `parent`, or a task of `parent`.
void nest(execution& call, execution& parent);
void make_task(execution& call, execution& parent, call_role role, task_lifetime lifetime);

/// Cuts a task loose. The calls around it then leave their locals to the list, which the task must keep.
std::shared_ptr<keep_list> detach_task(execution& task);

/// The call whose attempts `call` counts towards: itself, unless it is a task.
execution& attempt_counter(execution& call) noexcept;

/// `call`'s own cancellation state has been cancelled. Notes whether that means that its caller has given up.
void note_cancellation(execution& call) noexcept;

/// Neither `call` nor any call around it may make another attempt.
void forbid_repeats_around(execution& call) noexcept;

/// Tells the calls around `nested` how it has failed.
void pass_on_failure(execution& nested);

void note_wait_begun(execution& call) noexcept;
void add_time_waited(execution& call, duration waited);

/// Takes the top local off `call`, to be destroyed once the work that was abandoned inside it has ended.
void leave_local_to_abandoned_work(execution& call);

} // namespace breakwater::detail
