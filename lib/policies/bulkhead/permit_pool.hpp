#pragma once

#include "support/thread_shard.hpp"

#include <breakwater/waker.hpp>

#include <boost/intrusive/list.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>

namespace breakwater::detail {

/// A bulkhead's permits and its queue. Takes no lock while nobody waits.
class permit_pool {
public:
    /// One call's claim: a permit, a place in the queue, or neither. Whichever it has goes back with it.
    class claim : public boost::intrusive::list_base_hook<
                      boost::intrusive::link_mode<boost::intrusive::normal_link>> {
    public:
        explicit claim(permit_pool& pool) noexcept : pool_(pool), has_permit_(pool.try_acquire()) {}
        claim(const claim&) = delete;
        claim& operator=(const claim&) = delete;

        ~claim()
        {
            if (stop_waiting())
                pool_.release();
        }

        bool has_permit() const noexcept { return has_permit_; }

        /// Joins the queue, unless it is full. `on_grant` is used when the permit is this claim's.
        bool wait(waker on_grant) { return may_be_queued_ = pool_.enqueue(*this, std::move(on_grant)); }

        /// Leaves the queue, and says whether a permit came first.
        bool stop_waiting()
        {
            if (std::exchange(may_be_queued_, false))
                pool_.withdraw(*this);
            return has_permit_;
        }

    private:
        friend permit_pool;

        permit_pool& pool_;
        waker on_grant_;
        bool has_permit_;
        bool may_be_queued_ = false;
    };

    std::int64_t limit() const noexcept { return limit_; }
    std::int64_t max_queued() const noexcept { return max_queued_; }
    void set_max_queued(std::int64_t places) noexcept { max_queued_ = places; }

    std::int64_t running() const noexcept { return running_in(counts_.load()); }
    std::int64_t queued() const noexcept { return queued_in(counts_.load()); }
    bool has_room_to_wait() const noexcept { return queued() < max_queued_; }
    void resize(std::int64_t limit);

    void release()
    {
        if (counts_.fetch_sub(1) >= one_queued) {
            const std::lock_guard lock(mutex_);
            grant();
        }
    }

private:
    // Both counts are in one word, so that a newcomer cannot pass a waiter, nor a release miss one.
    static constexpr std::int64_t one_queued = std::int64_t{1} << 32;
    static constexpr std::int64_t running_in(std::int64_t counts) noexcept { return counts % one_queued; }
    static constexpr std::int64_t queued_in(std::int64_t counts) noexcept { return counts / one_queued; }

    bool try_acquire() noexcept
    {
        std::int64_t counts = counts_.load(std::memory_order_relaxed);
        while (counts < limit_.load(std::memory_order_relaxed))
            if (counts_.compare_exchange_weak(counts, counts + 1))
                return true;
        return false;
    }

    bool enqueue(claim& waiting, waker on_grant);
    void withdraw(claim& waiting);
    void grant();

    alignas(cache_line) std::atomic<std::int64_t> counts_ = 0;
    std::atomic<std::int64_t> limit_ = 0;
    std::atomic<std::int64_t> max_queued_ = 0;
    std::mutex mutex_;
    boost::intrusive::list<claim, boost::intrusive::constant_time_size<false>> queue_;
};

} // namespace breakwater::detail
