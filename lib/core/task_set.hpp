#pragma once

#include <breakwater/call_context.hpp>

#include <boost/container/small_vector.hpp>

#include <memory>
#include <optional>

namespace breakwater::detail {

class task;

/// The tasks that one stage has spawned for one call; the state behind a `task_group`. It is used only on the
/// call's serial executor.
///
/// While the call's driver waits for tasks, only they can resume it, or destroy it if they are destroyed. So
/// the caller's frame outlasts the attempts that refer to it.
class task_set : public recycled {
public:
    explicit task_set(execution& parent);
    task_set(const task_set&) = delete;
    task_set& operator=(const task_set&) = delete;
    ~task_set();

    /// The set of the stage that `call` is at.
    static task_set& of(execution& call);

    /// `borrowed` is for `gather`. If it is null, the task makes the parent's own call.
    void spawn(task_lifetime lifetime, erased_operation* borrowed = nullptr);

    bool is_new() const noexcept { return started_ == 0; }
    void join_until(time_point until) noexcept { until_ = until; }
    time_point until() const noexcept { return until_; }

    /// Starts new tasks. Gives the event to await, or null if there is news already.
    async_event* begin_join();

    /// Asks the stage for the next step. If that leaves the stage, running tasks are cancelled and joined
    /// first.
    step end_join();
    step leave(step next);

    /// Resumes the driver if `until` has come, or if it need not wait for a task that is being cut off.
    bool resume_if_due(time_point now);

    void signal(asio::cancellation_type type);
    void cancel(cancel_reason reason);
    void adopt(execution& ended);
    void detach();

    execution* next_ended() noexcept;
    std::size_t index_of(const execution& ended) const noexcept;
    std::size_t spawned() const noexcept { return tasks_.size(); }
    std::size_t pending() const noexcept
    {
        return tasks_.size() - started_ + running_ + ended_.size() - taken_;
    }

    /// Whether a task's wait is the parent's too. Tasks that run side by side are accounted for at the end.
    bool pass_on_wait(duration waited) noexcept
    {
        reported_wait_ += tasks_.size() == 1 ? waited : duration();
        return tasks_.size() == 1;
    }

    void on_task_end(task& ended, bool was_destroyed);

private:
    enum class state : unsigned char { in_hook, waiting, waiting_interrupted };

    bool has_news() const noexcept;
    void resume_driver();
    void consider_detaching();
    void report_waits();
    void take_timing_from(const execution& task, time_point ended_at);

    execution& parent_;
    std::uint32_t depth_;
    state state_ = state::in_hook;
    std::optional<step> leaving_by_;
    boost::container::small_vector<std::unique_ptr<task>, 2> tasks_; // null once detached
    boost::container::small_vector<task*, 2> ended_;
    std::size_t started_ = 0;
    std::size_t running_ = 0;
    std::size_t taken_ = 0;
    time_point until_ = never;
    duration reported_wait_{};
    async_event news_;
};

} // namespace breakwater::detail
