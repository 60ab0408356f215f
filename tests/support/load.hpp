#pragma once

#include "service.hpp"

/// Some calls that were started on a schedule.
struct load : std::vector<started<>> {
    /// Starts `at_once` calls after each `gap`, for `length`. Calls may still be running when it returns.
    load(world& in, bw::duration length, bw::duration gap, int at_once,
         const std::function<awaitable<int>()>& call);

    int served() const;
    int ended_with(error_code code) const;
    double share_served() const { return static_cast<double>(served()) / static_cast<double>(size()); }
};

/// A service with `workers` and a first-in, first-out queue. It goes on working for callers who have given
/// up.
class queueing_service {
public:
    queueing_service(world& in, bw::duration work) : time_(in.time), work_(work) {}

    awaitable<int> operator()();

    std::size_t workers = 1000;

private:
    const bw::testing::virtual_time& time_;
    bw::duration work_;
    std::vector<bw::time_point> busy_until_;
};
