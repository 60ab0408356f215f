#pragma once

#include <breakwater/detail/walk.hpp>

#include <functional>
#include <memory>

namespace breakwater::detail {

/// What a walk does with the walks that branch off it: for hedges, `gather` and abandoning timeouts.
class forking {
public:
    explicit forking(call_context& call) noexcept : call_(walk::of(call)) {}

    /// Like `call_context::run`, for a task that starts branches, and so needs a serial executor.
    [[nodiscard]] step run(asio::awaitable<void> task) const;

    /// The same, as the whole of a call that has no stages. Rethrows a refusal of the caller's executor.
    static asio::awaitable<void> run_alone(walk& call, asio::awaitable<void> task);

    /// Where that task runs.
    const asio::any_io_executor& executor() const noexcept;

    const plan& stages() const noexcept { return *call_.plan_; }
    job& work() const noexcept { return *call_.job_; }
    const kept_options* options() const noexcept { return call_.options_; }

    /// A walk through the stages inside the call's current one, to run beside others within its scope.
    walk::handle branch(job& work) const;

    /// Likewise, but it may outlive the call once it is abandoned. It has the call's deadline, on `terms`.
    walk::handle detach(const plan& stages, job& work, const asio::any_io_executor& executor,
                        const kept_options* options, const time_limit::terms& terms) const;

    /// Drives a branch, detached or not. Start it on that walk's executor.
    static asio::awaitable<void> drive(walk& branch);

    /// Cancels a branch, whose ending nobody wants any more.
    static void dismiss(walk& branch);

    /// Whether a branch is in a wait of our own, which ends as soon as it is cut off.
    static bool is_parked(const walk& branch) noexcept
    {
        return branch.is_parked_ && !branch.detour_->is_stalled;
    }

    /// Takes on the work that a branch has abandoned.
    void take_in(const walk& branch) const { call_.take_in(branch); }

    /// What went wrong in a branch is the cause of whatever ends the next.
    void inherit_cause(const walk& branch) const { call_.ending_.inherit_cause(branch.ending_); }

    /// Takes over the ending and the result of a branch.
    void adopt(walk& branch) const;

    void set_waited(duration total) const noexcept { call_.waited_ = total; }

    /// Leaves `detached` to end by itself, and ends the call as its deadline or cancellation does.
    /// `keep` lasts until the work has ended.
    void abandon(walk& detached, const std::shared_ptr<keep_list>& keep) const;

    /// If a timeout around the call gives up on it while it runs and the result lives, `notice` is called,
    /// with the call's ending set to what the timeout gave.
    std::shared_ptr<void> when_abandoned(std::function<void()> notice) const;

private:
    walk::handle offshoot(const plan& stages, job& work, const asio::any_io_executor& executor,
                          const kept_options* options) const;

    walk& call_;
};

} // namespace breakwater::detail
