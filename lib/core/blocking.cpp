#include "call_tree.hpp"
#include "runtime/blocking_queue.hpp"

#include <boost/asio/this_coro.hpp>

namespace breakwater::detail {
namespace {

std::exception_ptr why_never_started(bool is_out_of_time)
{
    if (!is_out_of_time)
        return std::make_exception_ptr(boost::system::system_error(asio::error::operation_aborted));
    failure why;
    why.kind = ending::rejection;
    why.code = errc::timed_out;
    why.policy = "blocking";
    return std::make_exception_ptr(error(why));
}

/// Keeps a virtual clock from running ahead of a job.
class clock_hold {
public:
    explicit clock_hold(context_clock& clock) noexcept : clock_(clock) { change_by(1); }
    clock_hold(const clock_hold&) = delete;
    clock_hold& operator=(const clock_hold&) = delete;
    ~clock_hold() { change_by(-1); }

private:
    void change_by(int jobs) const noexcept
    {
        if (clock_.is_virtual())
            clock_.awaited = {clock_.awaited.count + jobs, clock_type::now()};
    }

    context_clock& clock_;
};

} // namespace

asio::awaitable<void> run_on_pool(asio::thread_pool& pool, std::shared_ptr<blocking_work> work)
{
    execution* const call = co_await enclosing_call(as_driver());
    const asio::any_io_executor executor = co_await asio::this_coro::executor;
    const asio::cancellation_state cancellation = co_await asio::this_coro::cancellation_state;
    if (cancellation.cancelled() != asio::cancellation_type::none)
        std::rethrow_exception(why_never_started(false));

    context_service& home = context_service::of(executor);
    const time_point deadline = call ? deadline_inside(*call) : never;
    const auto job = std::make_shared<blocking_job>(pool, std::move(work), home,
                                                    call ? call->rank : priority::normal, deadline);

    const clock_hold hold(home.clock());

    // The function may refer to the caller's frame, so a cancellation must not end the wait for it.
    const bool throws = co_await asio::this_coro::throw_if_cancelled();
    co_await asio::this_coro::throw_if_cancelled(false);
    if (call)
        note_wait_begun(*call);
    co_await carry_out(job);
    if (call)
        add_time_waited(*call, job->left_queue() - job->since);
    if (job->status() == blocking_job::state::running)
        co_await carry_out(job);
    co_await asio::this_coro::throw_if_cancelled(throws);

    if (job->status() != blocking_job::state::ended)
        std::rethrow_exception(why_never_started(job->status() == blocking_job::state::out_of_time ||
                                                 home.clock().now() >= deadline));
    if (const std::exception_ptr thrown = job->take_exception())
        std::rethrow_exception(thrown);
}

} // namespace breakwater::detail
