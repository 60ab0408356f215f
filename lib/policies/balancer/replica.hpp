#pragma once

#include "policies/circuit_breaker/breaker_gate.hpp"
#include "track_record.hpp"

#include <memory>
#include <string>

namespace breakwater::detail {

class replica;

struct release_replica {
    void operator()(replica* held) const noexcept;
};

/// Keeps a replica alive. The balancer's list has one, and so has each attempt in flight.
using replica_pin = std::unique_ptr<replica, release_replica>;

/// One endpoint of a balancer: its breaker, its load and how it has done. Its times are coarse.
class replica {
public:
    static replica_pin make(std::string name, const asio::any_io_executor& executor,
                            breaker_settings settings)
    {
        return replica_pin(new replica(std::move(name), executor, std::move(settings)));
    }

    const std::string& name() const noexcept { return name_; }
    breaker_gate& gate() noexcept { return gate_; }
    const track_record& record() const noexcept { return record_; }
    std::int64_t in_flight() const noexcept { return pins_.load(std::memory_order_relaxed) - 1; }

    replica_pin begin_attempt(time_point now) noexcept
    {
        if (pins_.fetch_add(1, std::memory_order_relaxed) == 1)
            quiet_since_.change_to(now);
        last_used_.change_to(now);
        passed_over_.change_to(0);
        return replica_pin(this);
    }

    /// Learns from an attempt that has ended. Gives `health`, corrected by what only a balancer can know.
    service_health end_attempt(call_context& call, service_health health, float weight, time_point now)
    {
        last_used_.change_to(now);
        if (health != service_health::healthy) [[unlikely]]
            return note_miss(call, health, weight, now);
        quiet_since_.change_to(now);
        misses_in_a_row_.change_to(0);
        record_.add_success(weight);
        if (call.has_service_time() && call.kind() == ending::success) [[unlikely]]
            record_.add_latency(*call.service_time(), weight);
        return health;
    }

    /// Failures, and attempts that were cut off, since its last good answer.
    std::uint32_t misses_in_a_row() const noexcept { return misses_in_a_row_; }

    handicap handicap_beside(const replica& other, time_point now) const noexcept
    {
        const float usual = other.apparent_latency(now) * record_.tolerance_beside(other.record_);
        const float own = apparent_latency(now);
        // Squared, so that load alone does not keep a fixed share of the calls on a slow endpoint.
        return {usual > 0 && own > usual ? (own / usual) * (own / usual) : 1,
                record_.errors_beyond(other.record_)};
    }

    /// It has lost a call to another endpoint because of `behind`. True if it is time to see whether it has
    /// healed.
    bool is_due_for_probe(handicap behind, time_point now) noexcept;

    /// Trials go one at a time, so that few calls meet an endpoint that is still sick.
    bool is_due_for_trial(time_point now) const noexcept;

    void start_slowly(time_point now) noexcept { started_ = now; }

    /// The part of its share of calls that it should get so soon after it started.
    float warmth(time_point now, duration slow_start) const noexcept
    {
        return later(started_, slow_start) <= now ? 1 : warmth_while_starting(now, slow_start);
    }

private:
    friend release_replica;

    replica(std::string name, const asio::any_io_executor& executor, breaker_settings settings)
        : name_(std::move(name)), gate_(executor, std::move(settings))
    {
    }

    /// An endpoint that has gone quiet looks slow long before its attempts time out.
    float apparent_latency(time_point now) const noexcept
    {
        constexpr duration clock_tick = std::chrono::milliseconds(10);
        const duration silence = in_flight() > 0 ? now - quiet_since_.get() - clock_tick : duration();
        return std::max(record_.latency(), static_cast<float>(silence.count()));
    }

    service_health note_miss(call_context& call, service_health health, float weight, time_point now);
    float warmth_while_starting(time_point now, duration slow_start) const noexcept;

    std::atomic<std::int64_t> pins_ = 1;
    track_record record_;
    live<time_point> quiet_since_; // its last answer, or when it stopped being idle
    live<time_point> last_used_;
    live<time_point> started_ = time_point::min();
    live<std::uint32_t> passed_over_;
    live<std::uint32_t> misses_in_a_row_;
    std::string name_;
    breaker_gate gate_;
};

inline void release_replica::operator()(replica* held) const noexcept
{
    if (held->pins_.fetch_sub(1, std::memory_order_acq_rel) == 1) [[unlikely]]
        delete held;
}

} // namespace breakwater::detail
