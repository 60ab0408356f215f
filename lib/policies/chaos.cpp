#include "bounds.hpp"
#include "live_setting.hpp"
#include "option_check.hpp"

#include <breakwater/chaos.hpp>

namespace breakwater {
namespace {

constexpr detail::option_check chaos_check("chaos");

class chaos_stage final : public stage {
public:
    explicit chaos_stage(const chaos_options& options)
        : stage("chaos", enter_only),
          is_on(options.enabled),
          fault_rate_(chaos_check.in_range("fault_rate", options.fault_rate, 0.0, 1.0)),
          fault_(options.fault),
          delay_rate_(chaos_check.in_range("delay_rate", options.delay_rate, 0.0, 1.0)),
          delay_(chaos_check.not_negative("delay", options.delay))
    {
        if (!fault_)
            chaos_check.refuse("fault", "no error", "an error");
    }

    step enter(call_context& call) override
    {
        if (!is_on)
            return step::inward;
        return happens(call, delay_rate_) ? call.stall(later(call.now(), delay_)) : resume(call);
    }

    step resume(call_context& call) override
    {
        return happens(call, fault_rate_) ? call.fail(fault_) : step::inward;
    }

    void describe(stage_info& info) const override
    {
        info.kind = "chaos";
        info.settings = is_on ? "on" : "off";
    }

    void bound(call_bounds& bounds) const override
    {
        bounds.longest = detail::plus(bounds.longest, delay_rate_ > 0 ? delay_ : duration());
        bounds.can_fail = true;
    }

    detail::live<bool> is_on;

private:
    static bool happens(call_context& call, double rate) { return rate > 0 && call.random() < rate; }

    double fault_rate_;
    error_code fault_;
    double delay_rate_;
    duration delay_;
};

} // namespace

chaos::chaos(const executor_arg& /*executor*/, const chaos_options& options)
    : policy(std::make_shared<chaos_stage>(options))
{
}

void chaos::enable(bool on) const noexcept
{
    only_stage<chaos_stage>().is_on = on;
}

} // namespace breakwater
