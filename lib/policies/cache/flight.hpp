#pragma once

#include <breakwater/call_context.hpp>

#include <boost/intrusive/set.hpp>

#include <algorithm>
#include <memory>

namespace breakwater::detail {

using erased_value = std::shared_ptr<const void>;

/// How a load ended: with a value, good or not, or with a failure.
struct load_result {
    erased_value value;
    std::shared_ptr<const failure> error;
};

/// A call that missed the cache, as its `flight` sees it.
struct flight_member : boost::intrusive::set_base_hook<> {
    /// Higher priorities come first, and then those with the most time left.
    friend bool operator<(const flight_member& left, const flight_member& right) noexcept
    {
        return left.rank != right.rank ? left.rank > right.rank : left.deadline > right.deadline;
    }

    const call_context* call = nullptr;
    priority rank = priority::normal;
    bool is_displaced = false; ///< It has given way to a higher priority.
    std::uint32_t waits_before_load = 0;
    time_point deadline = never;
    time_point load_began = never; ///< `never` while it waits.
    waker on_news;
};

/// The calls that want one key's value at one time. One loads it and the rest wait, for as long as that load
/// can be relied on. Use it under the cache's lock.
class flight {
public:
    bool has_landed() const noexcept { return result_.value || result_.error; }
    const load_result& result() const noexcept { return result_; }
    bool is_empty() const noexcept { return loads_ == 0 && waiters_.empty(); }
    std::int64_t waiting() const noexcept { return std::ssize(waiters_); }

    /// When the newest load is overdue, or its caller's time is up.
    time_point reliable_until() const noexcept { return reliable_until_; }

    /// Whether the newest load's caller has too little time for a load that takes `usual`, and `member` has
    /// more.
    bool would_do_better(const flight_member& member, duration usual) const noexcept
    {
        return newest_ && member.deadline > newest_->deadline &&
               later(newest_->load_began, usual) > newest_->deadline;
    }

    /// Whether the newest load has met one of our queues, in which `member` would go before it.
    bool would_overtake(const flight_member& member) const noexcept
    {
        return newest_ && member.rank > newest_->rank &&
               newest_->call->waits_begun() != newest_->waits_before_load;
    }

    bool has_waiter_above(priority rank) const noexcept
    {
        return !waiters_.empty() && waiters_.begin()->rank > rank;
    }

    bool is_newest_load(const flight_member& member) const noexcept { return newest_ == &member; }
    bool has_reliable_load() const noexcept { return newest_ != nullptr; }

    /// False if `most` wait already, and none of them has a lower priority.
    bool wait(flight_member& member, std::int64_t most)
    {
        if (waiting() >= most) {
            if (waiters_.empty() || waiters_.rbegin()->rank >= member.rank)
                return false;
            flight_member& lowest = *waiters_.rbegin();
            leave(lowest);
            lowest.is_displaced = true;
            lowest.on_news.wake();
        }
        waiters_.insert(member);
        return true;
    }

    /// The first waiter, or null.
    flight_member* best_waiter() noexcept { return waiters_.empty() ? nullptr : &*waiters_.begin(); }

    /// Makes `member` load the value. Each load that runs beside others gets twice as long, so that a service
    /// which is slow for everybody sees only a few.
    void start_load(flight_member& member, time_point now, duration patience)
    {
        if (member.is_linked())
            waiters_.erase(waiters_.iterator_to(member));
        member.load_began = now;
        member.waits_before_load = member.call->waits_begun();
        newest_ = &member;
        const auto allowed =
            patience * static_cast<double>(std::int64_t{1} << std::min<std::int64_t>(loads_++, 20));
        // Just after it, so that a load which ends exactly then is not taken for stuck.
        reliable_until_ = std::min(later(later(now, time_span(allowed).get()), duration(1)), member.deadline);
        member.on_news.wake();
    }

    void leave(flight_member& member) noexcept
    {
        if (member.is_linked())
            waiters_.erase(waiters_.iterator_to(member));
        else if (member.load_began != never)
            --loads_;
        if (newest_ == &member)
            newest_ = nullptr;
    }

    void land(load_result result)
    {
        result_ = std::move(result);
        waiters_.clear_and_dispose([](const flight_member* each) { each->on_news.wake(); });
    }

private:
    boost::intrusive::multiset<flight_member> waiters_;
    const flight_member* newest_ = nullptr;
    std::int64_t loads_ = 0;
    time_point reliable_until_ = time_point::min();
    load_result result_;
};

} // namespace breakwater::detail
