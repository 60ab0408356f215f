#pragma once

#include "support/ranked_queue.hpp"
#include "support/thread_shard.hpp"

#include <breakwater/time.hpp>
#include <breakwater/waker.hpp>

#include <boost/intrusive/list.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>

namespace breakwater::detail {

/// A bulkhead's permits and its queue. Takes no lock while nobody waits.
class permit_pool {
public:
    /// A place in the queue. Leave it with `withdraw`.
    struct place : queue_entry, boost::intrusive::list_base_hook<> {
        enum class state : unsigned char { outside, queued, granted, displaced };

        const void* context = nullptr; ///< The execution context that the call runs on.
        waker on_news;
        state status = state::outside;
        time_point seen_uncollected = never;
    };

    std::int64_t limit() const noexcept { return limit_; }
    std::int64_t max_queued() const noexcept { return max_queued_; }
    void set_max_queued(std::int64_t places) noexcept { max_queued_ = places; }

    std::int64_t running() const noexcept { return running_in(counts_.load(std::memory_order_relaxed)); }
    std::int64_t queued() const noexcept { return queued_in(counts_.load(std::memory_order_relaxed)); }
    bool has_room_to_wait() const noexcept { return queued() < max_queued_; }
    void resize(std::int64_t limit);

    bool try_acquire() noexcept
    {
        std::int64_t counts = counts_.load(std::memory_order_relaxed);
        while (counts < limit_.load(std::memory_order_relaxed))
            if (counts_.compare_exchange_weak(counts, counts + 1))
                return true;
        return false;
    }

    void release()
    {
        if (counts_.fetch_sub(1) >= one_queued) {
            const std::lock_guard lock(mutex_);
            grant();
        }
    }

    /// How many calls a newcomer of priority `rank` would wait behind.
    std::int64_t queued_ahead_of(priority rank);

    /// Joins the queue, or keeps the place. False if the queue is full of calls that rank as high, or if the
    /// place has given way to a higher priority. `on_news` is used when there is news for it.
    bool wait(place& waiting, waker on_news);

    /// Takes the permit, if one has been granted to this place.
    bool collect(place& waiting);
    void withdraw(place& waiting);

    /// Takes back permits that calls on a stalled context have not collected, and puts that context's other
    /// calls out of the queue. They join it again when their context runs. Returns when to ask again.
    time_point pass_over_stalled(const void* asking_context, time_point now);

private:
    using place_list = boost::intrusive::list<place, boost::intrusive::constant_time_size<false>>;

    // Both counts are in one word, so that a newcomer cannot pass a waiter, nor a release miss one.
    static constexpr std::int64_t one_queued = std::int64_t{1} << 32;
    static constexpr std::int64_t running_in(std::int64_t counts) noexcept
    {
        return counts & (one_queued - 1);
    }
    static constexpr std::int64_t queued_in(std::int64_t counts) noexcept { return counts / one_queued; }

    void grant();
    void remove(place& waiting);

    alignas(cache_line) std::atomic<std::int64_t> counts_ = 0;
    std::atomic<std::int64_t> limit_ = 0;
    std::atomic<std::int64_t> max_queued_ = 0;
    std::mutex mutex_;
    ranked_queue<place> queue_;
    place_list granted_;
    const void* first_context_ = nullptr;
    bool has_several_contexts_ = false;
};

} // namespace breakwater::detail
