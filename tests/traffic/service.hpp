#pragma once

#include "scenario.hpp"

#include <breakwater/http.hpp>
#include <breakwater/result_traits.hpp>

#include <functional>
#include <optional>
#include <queue>

namespace traffic {

struct reply {
    bw::error_code error = {};
    std::optional<bw::duration> retry_after = {};
    bool is_fallback = false;
};

/// A service with workers and a first-in, first-out queue. It goes on working for callers who have given up.
class service {
public:
    struct response {
        double ready_at;
        reply content;
    };

    explicit service(const scenario& drawn) : drawn_(drawn) {}

    /// The same attempt of the same request takes the same work and has the same luck in every run.
    response receive(std::size_t request, std::int64_t attempt, int replica, double now);

private:
    /// When a worker will have done `work`; nothing if the queue is full.
    std::optional<double> schedule(double work, double now);

    const scenario& drawn_;
    std::priority_queue<double, std::vector<double>, std::greater<>> busy_until_;
    bool has_had_slow_call_ = false;
};

} // namespace traffic

template <>
struct breakwater::result_traits<traffic::reply> {
    static constexpr bool carries_error = true;
    static error_code error(const traffic::reply& given) { return given.error; }
    static std::optional<duration> retry_after(const traffic::reply& given) { return given.retry_after; }
    static traffic::reply from_error(error_code code) { return {code}; }
};
