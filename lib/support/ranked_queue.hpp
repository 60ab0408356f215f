#pragma once

#include <breakwater/priority.hpp>
#include <breakwater/time.hpp>

#include <boost/intrusive/set.hpp>

#include <array>
#include <concepts>
#include <cstdint>
#include <numeric>

namespace breakwater::detail {

/// A place in a `ranked_queue`. Do not change it while it is queued.
struct queue_entry : boost::intrusive::set_base_hook<boost::intrusive::optimize_size<true>> {
    friend bool operator<(const queue_entry& left, const queue_entry& right) noexcept
    {
        return left.rank != right.rank ? left.rank > right.rank : left.since < right.since;
    }

    priority rank = priority::normal;
    time_point since;
    std::int64_t cost = 1;
};

/// The order of every queue: higher priorities first, and first in, first out within one priority.
/// It does not own its entries.
template <std::derived_from<queue_entry> Entry>
class ranked_queue {
public:
    bool empty() const noexcept { return entries_.empty(); }
    std::int64_t size() const noexcept { return std::ssize(entries_); }
    Entry& front() noexcept { return *entries_.begin(); }
    auto begin() noexcept { return entries_.begin(); }
    auto end() noexcept { return entries_.end(); }

    void insert(Entry& entry) noexcept
    {
        if (empty() || !(entry < *entries_.rbegin()))
            entries_.push_back(entry);
        else
            entries_.insert(entry);
        costs_[index_of(entry.rank)] += entry.cost;
    }

    void erase(Entry& entry) noexcept
    {
        entries_.erase(entries_.iterator_to(entry));
        costs_[index_of(entry.rank)] -= entry.cost;
    }

    /// The total cost of the entries that a newcomer of priority `rank` would wait behind.
    std::int64_t cost_ahead_of(priority rank) const noexcept
    {
        return std::accumulate(costs_.begin() + index_of(rank), costs_.end(), std::int64_t{0});
    }

    /// The entry that gives way when the queue is full: the last, if its priority is below `rank`. Or null.
    Entry* giving_way_to(priority rank) noexcept
    {
        return !empty() && entries_.rbegin()->rank < rank ? &*entries_.rbegin() : nullptr;
    }

private:
    static constexpr unsigned char index_of(priority rank) noexcept
    {
        return static_cast<unsigned char>(rank);
    }

    boost::intrusive::multiset<Entry> entries_;
    std::array<std::int64_t, priority_count> costs_{};
};

} // namespace breakwater::detail
