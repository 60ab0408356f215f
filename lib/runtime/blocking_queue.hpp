#pragma once

#include "context_service.hpp"
#include "support/ranked_queue.hpp"

#include <breakwater/blocking.hpp>
#include <breakwater/detail/remote_work.hpp>
#include <breakwater/latency_profile.hpp>

#include <exception>
#include <map>
#include <typeindex>

namespace breakwater::detail {

class blocking_queue;

/// One blocking function on its way through a pool. As `remote_work` it is carried out twice: until it leaves
/// the queue, and until it has ended.
class blocking_job final : public queue_entry,
                           public remote_work,
                           public std::enable_shared_from_this<blocking_job> {
public:
    enum class state : unsigned char { created, queued, running, ended, cancelled, out_of_time };

    blocking_job(asio::thread_pool& pool, std::shared_ptr<blocking_work> work, context_service& home,
                 priority urgency, time_point deadline);

    void start(waker on_news) override;
    void cancel() noexcept override;

    // Each is settled by the time that the news of it comes.
    state status() const noexcept { return status_; }
    time_point left_queue() const noexcept { return left_queue_; }
    std::exception_ptr take_exception() noexcept { return std::move(thrown_); }

private:
    friend blocking_queue;

    std::shared_ptr<blocking_queue> queue_;
    std::shared_ptr<blocking_work> work_;
    std::shared_ptr<context_service> home_;
    time_point deadline_;
    std::stop_source stop_;

    // Changed under the queue's lock.
    std::shared_ptr<blocking_job> while_queued_;
    waker on_news_;
    std::atomic<state> status_ = state::created;
    time_point left_queue_;
    std::exception_ptr thrown_;
};

/// The jobs that wait for one pool. The pool's own queue holds only reminders to take the next one, so that
/// the order, and the choice not to start a job, stay ours.
class blocking_queue {
public:
    explicit blocking_queue(asio::thread_pool& pool) noexcept : pool_(&pool) {}

    static std::shared_ptr<blocking_queue> of(asio::thread_pool& pool);

    void watch(blocking_job& job, waker on_news);
    void withdraw(blocking_job& job) noexcept;

    /// The pool is being destroyed, so no job will start.
    void shut_down() noexcept;

private:
    void run_next();
    bool has_time(const blocking_job& job, const latency_profile& usual, time_point now) const noexcept;
    std::shared_ptr<blocking_job> take_out(blocking_job& job, blocking_job::state next) noexcept;

    std::mutex mutex_;
    asio::thread_pool* pool_;
    ranked_queue<blocking_job> jobs_;
    std::int64_t reminders_ = 0;
    std::map<std::type_index, latency_profile> run_times_; // for each type of function
};

} // namespace breakwater::detail
