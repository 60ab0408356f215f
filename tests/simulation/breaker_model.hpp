#pragma once

#include "dice.hpp"

#include <map>
#include <optional>

namespace simulation {

/// The breaker as its manual describes it, with no thought for threads or speed.
class breaker_model {
public:
    struct settings {
        int failures;
        bw::duration open_for;
        int trials;
        bw::duration lease;
    };

    struct pass {
        int period;
        int id;
    };

    explicit breaker_model(settings chosen) : settings_(chosen) {}

    bw::circuit_state state(bw::time_point now)
    {
        const bool has_good_trials = state_ == bw::circuit_state::half_open && successes_ > 0;
        const bw::time_point quiet_after = has_good_trials ? last_success_ + settings_.lease : bw::never;
        if (!leases_.empty() && leases_.begin()->second <= std::min(now, quiet_after))
            become(bw::circuit_state::open, leases_.begin()->second);
        else if (now > quiet_after)
            become(bw::circuit_state::closed, now);
        if (state_ == bw::circuit_state::open && now >= since_ + settings_.open_for)
            become(bw::circuit_state::half_open, now);
        return state_;
    }

    pass admit(bw::time_point now, verdict& checks)
    {
        checks.require(state(now) != bw::circuit_state::open, "no call gets through an open breaker");
        if (state_ == bw::circuit_state::half_open) {
            leases_[++next_id_] = now + settings_.lease;
            checks.require(std::ssize(leases_) + successes_ <= settings_.trials, "no more trials than slots");
        }
        return {period_, next_id_};
    }

    void abandon(pass admitted)
    {
        if (admitted.period == period_)
            leases_.erase(admitted.id);
    }

    void finish(pass admitted, std::optional<bool> succeeded, bw::time_point now)
    {
        state(now);
        if (admitted.period != period_)
            return;
        leases_.erase(admitted.id);
        if (!succeeded)
            return;
        last_success_ = now;
        failures_ = *succeeded ? 0 : failures_ + 1;
        const bool is_trial = state_ == bw::circuit_state::half_open;
        if (failures_ >= (is_trial ? 1 : settings_.failures))
            become(bw::circuit_state::open, now);
        else if (is_trial && ++successes_ == settings_.trials)
            become(bw::circuit_state::closed, now);
    }

private:
    void become(bw::circuit_state next, bw::time_point at)
    {
        state_ = next;
        since_ = at;
        ++period_;
        failures_ = successes_ = 0;
        leases_.clear();
    }

    settings settings_;
    bw::circuit_state state_ = bw::circuit_state::closed;
    bw::time_point since_;
    bw::time_point last_success_;
    int period_ = 0;
    int failures_ = 0;
    int successes_ = 0;
    int next_id_ = 0;
    std::map<int, bw::time_point> leases_;
};

} // namespace simulation
