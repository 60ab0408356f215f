#include "blocking_queue.hpp"

#include <boost/asio/post.hpp>

#include <utility>

namespace breakwater::detail {
namespace {

using job_state = blocking_job::state;

class blocking_service final : public asio::execution_context::service {
public:
    using key_type = blocking_service;

    explicit blocking_service(asio::execution_context& pool)
        : service(pool), queue(std::make_shared<blocking_queue>(static_cast<asio::thread_pool&>(pool)))
    {
    }

    std::shared_ptr<blocking_queue> queue;

private:
    void shutdown() override { queue->shut_down(); }
};

} // namespace

blocking_job::blocking_job(asio::thread_pool& pool, std::shared_ptr<blocking_work> work,
                           context_service& home, priority urgency, time_point deadline)
    : queue_entry{{}, urgency, home.clock().now()},
      queue_(blocking_queue::of(pool)),
      work_(std::move(work)),
      home_(home.shared_from_this()),
      deadline_(deadline)
{
}

void blocking_job::start(waker on_news)
{
    queue_->watch(*this, std::move(on_news));
}

void blocking_job::cancel() noexcept
{
    queue_->withdraw(*this);
    stop_.request_stop();
}

std::shared_ptr<blocking_queue> blocking_queue::of(asio::thread_pool& pool)
{
    return asio::use_service<blocking_service>(pool).queue;
}

void blocking_queue::watch(blocking_job& job, waker on_news)
{
    const std::lock_guard lock(mutex_);
    job.on_news_ = std::move(on_news);
    if (job.status_ != job_state::created) {
        if (job.status_ != job_state::running)
            job.on_news_.wake();
        return;
    }
    // A withdrawn job leaves its reminder for the next, so a stuck pool does not collect them.
    if (pool_ && reminders_ <= jobs_.size()) {
        asio::post(*pool_, [this] { run_next(); });
        ++reminders_;
    }
    job.status_ = job_state::queued;
    job.while_queued_ = job.shared_from_this();
    jobs_.insert(job);
    if (!pool_)
        take_out(job, job_state::cancelled);
}

void blocking_queue::withdraw(blocking_job& job) noexcept
{
    const std::lock_guard lock(mutex_);
    if (job.status_ == job_state::queued)
        take_out(job, job_state::cancelled);
}

void blocking_queue::shut_down() noexcept
{
    const std::lock_guard lock(mutex_);
    pool_ = nullptr;
    while (!jobs_.empty())
        take_out(jobs_.front(), job_state::cancelled);
}

// A queued job's coroutine owns it too, and withdraws it before letting go. So no job ends under the lock.
std::shared_ptr<blocking_job> blocking_queue::take_out(blocking_job& job, job_state next) noexcept
{
    jobs_.erase(job);
    job.left_queue_ = job.home_->clock().now();
    job.status_ = next;
    job.on_news_.wake();
    return std::move(job.while_queued_);
}

// A job that will probably be late runs only if it takes the thread from no other.
bool blocking_queue::has_time(const blocking_job& job, const latency_profile& usual,
                              time_point now) const noexcept
{
    const bool is_contested = job.deadline_ != never && jobs_.size() > 1 && usual.size() >= 3;
    const duration expected = is_contested ? usual.quantile(0.9) : duration();
    // A job that was never given that long must be of a quicker kind.
    return later(now, later(job.since, expected) < job.deadline_ ? expected : duration()) < job.deadline_;
}

void blocking_queue::run_next()
{
    std::unique_lock lock(mutex_);
    --reminders_;
    if (jobs_.empty())
        return;
    blocking_job& first = jobs_.front();
    const blocking_work& work = *first.work_;
    latency_profile& usual = run_times_[typeid(work)];
    if (!has_time(first, usual, first.home_->clock().now())) {
        take_out(first, job_state::out_of_time);
        return;
    }
    const std::shared_ptr<blocking_job> job = take_out(first, job_state::running);
    lock.unlock();

    std::exception_ptr thrown;
    try {
        job->work_->run(job->stop_.get_token());
    } catch (...) {
        thrown = std::current_exception();
    }
    // Unless the coroutine has been destroyed, the function and its result then end on the coroutine's
    // thread.
    job->work_.reset();
    const time_point now = job->home_->clock().now();
    // A run that would have been late even with no queue says nothing about how late a job may start.
    if (!thrown && later(job->since, now - job->left_queue_) < job->deadline_)
        usual.record(now - job->left_queue_, now);

    lock.lock();
    job->thrown_ = std::move(thrown);
    job->status_ = job_state::ended;
    job->on_news_.wake();
    lock.unlock();
}

} // namespace breakwater::detail
