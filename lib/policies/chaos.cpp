#include "bounds.hpp"
#include "option_list.hpp"
#include "support/live_setting.hpp"

#include <breakwater/chaos.hpp>

namespace breakwater {
namespace {

class chaos_stage final : public stage {
public:
    explicit chaos_stage(const chaos_options& options)
        : stage(options.name, enter_only),
          is_on_(options.enabled),
          fault_rate_(options.fault_rate),
          fault_(options.fault),
          delay_rate_(options.delay_rate),
          delay_(options.delay.get())
    {
    }

    step enter(call_context& call) override
    {
        if (!is_on_)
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
        info.settings = is_on_ ? "on" : "off";
    }

    void bound(call_bounds& bounds) const override
    {
        bounds.longest = detail::plus(bounds.longest, delay_rate_ > 0 ? delay_ : duration());
        bounds.can_fail = true;
    }

    void enable(bool on) noexcept { is_on_ = on; }

private:
    static bool happens(call_context& call, double rate) { return rate > 0 && call.random() < rate; }

    detail::live<bool> is_on_;
    double fault_rate_;
    error_code fault_;
    double delay_rate_;
    duration delay_;
};

} // namespace

chaos::chaos(const executor_arg& /*executor*/, const chaos_options& options)
    : policy(std::make_shared<chaos_stage>(detail::checked("chaos", options)))
{
}

void chaos::enable(bool on) const noexcept
{
    only_stage<chaos_stage>().enable(on);
}

} // namespace breakwater
