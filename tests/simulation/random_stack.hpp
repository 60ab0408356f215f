#pragma once

#include "dice.hpp"

#include <breakwater/testing.hpp>

#include <boost/system/result.hpp>

#include <functional>
#include <vector>

namespace simulation {

using reply = boost::system::result<int>;
using service_call = std::function<asio::awaitable<reply>(bw::attempt)>;

/// What a fallback gives. The service's own values are positive.
inline constexpr int spare_value = -1;

/// Random policies, stacked by the builder, by hand and through `gather`, with spies that check each.
class random_stack {
public:
    random_stack(const asio::any_io_executor& executor, const bw::testing::virtual_time& time, dice& chance,
                 verdict& checks);

    asio::awaitable<reply> guard(service_call call, const bw::call_options& options) const
    {
        return guard_from(0, std::move(call), options);
    }

    /// Changes what may change while calls are in flight.
    void stir() const { run(to_stir_); }

    /// Stops injecting faults.
    void heal() const { run(to_heal_); }

    /// Which of the usual rules its policies set aside.
    struct liberties {
        bool abandons = false;
        bool hedges = false;
        bool caches = false;
    };

    const liberties& takes() const noexcept { return takes_; }

    /// Call when everything that is ready has run.
    void check_at_rest() const { run(at_rest_); }

    /// Call when no call is left.
    void check_idle() const { run(when_idle_); }

    /// Call when the service has been well for long enough.
    void check_recovered() const { run(when_recovered_); }

    /// The longest that a healed service may go without a call.
    bw::duration longest_refusal() const noexcept { return longest_refusal_; }

    const std::string& description() const noexcept { return description_; }

private:
    using builder = bw::pipeline_builder<reply>;
    using check_list = std::vector<std::function<void()>>;

    struct layer {
        bw::pipeline<reply> policies;
        bool gathers;
    };

    static void run(const check_list& list);
    asio::awaitable<reply> guard_from(std::size_t depth, service_call call, bw::call_options options) const;
    asio::awaitable<reply> gathered(std::size_t depth, service_call call, bw::call_options options) const;

    void add_timeout(builder& stack);
    void add_retry(builder& stack);
    void add_breaker(builder& stack);
    void add_bulkhead(builder& stack);
    void add_fallback(builder& stack);
    void add_abandoning_timeout(builder& stack);
    void add_rate_limiter(builder& stack);
    void add_hedge(builder& stack);
    void add_cache(builder& stack);
    void add_chaos(builder& stack);
    void add_keyed(builder& stack);
    void add_rate_breaker(builder& stack);
    void add_adaptive_bulkhead(builder& stack);
    void add_balancer(builder& stack);
    void add_load_shedder(builder& stack);

    asio::any_io_executor executor_;
    const bw::testing::virtual_time& time_;
    dice& chance_;
    verdict& checks_;
    std::vector<layer> layers_;
    int shortest_timeout_ = 0; // in this layer so far, in ticks
    liberties takes_;
    check_list to_stir_;
    check_list to_heal_;
    check_list at_rest_;
    check_list when_idle_;
    check_list when_recovered_;
    bw::duration longest_refusal_{};
    std::string description_;
};

} // namespace simulation
