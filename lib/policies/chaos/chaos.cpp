#include "policies/common/bounds.hpp"
#include "support/live_setting.hpp"
#include "support/option_check.hpp"

#include <breakwater/chaos.hpp>

namespace breakwater {
namespace {

class chaos_stage final : public stage {
public:
    explicit chaos_stage(const chaos_options& options) : stage(options.name, enter_only) { update(options); }

    step enter(call_context& call) override
    {
        if (!is_on_)
            return step::inward;
        const auto options = options_.get();
        return happens(call, options->delay_rate) ? call.stall(later(call.now(), options->delay.get()))
                                                  : resume(call);
    }

    step resume(call_context& call) override
    {
        const auto options = options_.get();
        return happens(call, options->fault_rate) ? call.fail(options->fault) : step::inward;
    }

    void describe(stage_info& info) const override
    {
        info.kind = "chaos";
        info.settings = is_on_ ? "on" : "off";
    }

    void bound(call_bounds& bounds) const override
    {
        const auto options = options_.get();
        bounds.longest =
            detail::plus(bounds.longest, options->delay_rate > 0 ? options->delay.get() : duration());
        bounds.can_fail = true;
    }

    void enable(bool on) noexcept { is_on_ = on; }

    void update(const chaos_options& options)
    {
        options_.set(checked_options(chaos::type_name, options));
        is_on_ = options.enabled;
    }

private:
    static bool happens(call_context& call, double rate) { return rate > 0 && call.random() < rate; }

    detail::live<bool> is_on_;
    detail::replaceable<chaos_options> options_;
};

} // namespace

chaos::chaos(const executor_arg& /*executor*/, const chaos_options& options)
    : policy(std::make_shared<chaos_stage>(options))
{
}

void chaos::update(const chaos_options& options) const
{
    only_stage<chaos_stage>().update(options);
}

void chaos::enable(bool on) const noexcept
{
    only_stage<chaos_stage>().enable(on);
}

void list_options(option_visitor& visitor, chaos_options& options)
{
    visitor.visit("enabled", options.enabled);
    visitor.visit("fault_rate", options.fault_rate, 0, 1);
    if (!options.fault)
        visitor.refuse_value("fault", "no error", "an error");
    visitor.visit("delay_rate", options.delay_rate, 0, 1);
    visitor.visit("delay", options.delay, sign::not_negative);
    visitor.visit("name", options.name);
}

} // namespace breakwater
