#pragma once

#include "incident_log.hpp"
#include "support/spin_lock.hpp"
#include "support/thread_shard.hpp"

#include <breakwater/call_context.hpp>
#include <breakwater/detail/stage_list.hpp>
#include <breakwater/snapshot.hpp>
#include <breakwater/subscription.hpp>

#include <array>
#include <map>
#include <memory>
#include <mutex>

namespace breakwater::detail {

class event_stream;

/// The counts and recent events of the pipelines of one name in one registry.
class observer : public std::enable_shared_from_this<observer> {
public:
    observer(std::string name, std::weak_ptr<event_stream> stream, time_point now)
        : name_(std::move(name)), since_(now), stream_(std::move(stream))
    {
    }
    observer(const observer&) = delete;
    observer& operator=(const observer&) = delete;
    ~observer();

    /// `call` has ended.
    void count(call_context& call, duration took);
    void report(event happened);

    /// From now on, reads its live numbers from `stages` and hears their events; unless they take the place
    /// of a stage list that it has already left for another pipeline's.
    void follow(const shared_stages& stages, const shared_stages& in_place_of);

    void unlist();

    /// Null once no registry lists it.
    std::shared_ptr<event_stream> stream() const;

    /// Its history has the traffic of the last `remembered`.
    pipeline_snapshot snapshot(time_point now, duration remembered);

private:
    /// One thread's calls in one second, before they go into the log.
    struct unlogged_calls {
        time_point second_ends = time_point::min();
        std::uint64_t successes = 0;
        fine_histogram latencies;
    };

    struct alignas(cache_line) shard {
        spin_lock lock;
        std::array<std::uint64_t, ending_count> calls{};
        latency_histogram latency;
        std::unique_ptr<unlogged_calls> unlogged; // made at the first call
    };

    void remember(const event& happened);

    // These need the mutex.
    void log_calls_of(shard& from);
    void note_degraded(time_point at, const traffic_counts& call, const call_error& error);

    std::array<shard, shard_count> shards_;
    std::string name_;
    time_point since_;

    mutable std::mutex mutex_;
    std::weak_ptr<event_stream> stream_;
    std::weak_ptr<const stage_list> stages_;
    std::map<std::weak_ptr<stage>, subscription, std::owner_less<>> subscriptions_;
    pipeline_snapshot events_; // the parts that events fill in
    traffic_log traffic_;
    incident_log incidents_;
    call_error last_error_;
    time_point next_log_of_all_ = time_point::min();
};

} // namespace breakwater::detail
