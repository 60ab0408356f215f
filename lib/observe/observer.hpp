#pragma once

#include "support/spin_lock.hpp"
#include "support/thread_shard.hpp"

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
    observer(std::string name, std::weak_ptr<event_stream> stream)
        : name_(std::move(name)), stream_(std::move(stream))
    {
    }
    observer(const observer&) = delete;
    observer& operator=(const observer&) = delete;
    ~observer();

    void count(ending kind, duration took) noexcept;
    void report(event happened);

    /// From now on, reads its live numbers from `stages` and hears their events; unless they take the place
    /// of a stage list that it has already left for another pipeline's.
    void follow(const shared_stages& stages, const shared_stages& in_place_of);

    /// Whether a registry still lists it.
    bool is_listed() const;
    void unlist();

    pipeline_snapshot snapshot(time_point now);

private:
    struct alignas(cache_line) shard {
        spin_lock lock;
        std::array<std::uint64_t, ending_count> calls{};
        latency_histogram latency;
    };

    void remember(const event& happened);

    std::array<shard, shard_count> shards_;
    std::string name_;

    mutable std::mutex mutex_;
    std::weak_ptr<event_stream> stream_;
    std::weak_ptr<const stage_list> stages_;
    std::map<std::weak_ptr<stage>, subscription, std::owner_less<>> subscriptions_;
    pipeline_snapshot events_; // the parts that events fill in
};

} // namespace breakwater::detail
