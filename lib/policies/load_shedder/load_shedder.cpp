#include "loop_monitor.hpp"
#include "support/code_of.hpp"
#include "support/live_setting.hpp"
#include "support/option_check.hpp"

#include <breakwater/context_handle.hpp>
#include <breakwater/load_shedder.hpp>

#include <array>

namespace breakwater {
namespace {

/// Marks a call that a load shedder has let in.
struct admitted_request {
    static constexpr bool ends_with_call = true;
};

class shedder_stage final : public stateful_stage<admitted_request> {
public:
    shedder_stage(const executor_arg& executor, const load_shedder_options& options)
        : stateful_stage(options.name, enter_only), home_(executor)
    {
        for (auto& each : refused_at_)
            each = time_point::min();
    }

    step enter(call_context& call) override
    {
        detail::loop_monitor& loop =
            detail::loop_monitor::of(asio::query(call.get_executor(), asio::execution::context));
        if (!loop.is_quiet(call) && !passes(call, loop)) [[unlikely]]
            return call.reject(detail::code_of<errc::overloaded>(), call.now() + retry_after);
        emplace_local(call);
        return step::inward;
    }

    void describe(stage_info& info) const override
    {
        const time_point recently = home_.now() - shown_for;
        info.kind = load_shedder::type_name;
        info.loop_delay = delay_seen_at_.get() > recently ? loop_delay_.get() : duration();
        for (std::size_t rank = 0; rank < priority_count; ++rank)
            if (refused_at_[rank].get() > recently)
                info.sheds_up_to = static_cast<priority>(rank);
    }

    void bound(call_bounds& bounds) const override { bounds.can_be_rejected = true; }

    bool guards_a_quota() const override { return false; }

private:
    // The shortest that HTTP's Retry-After can say.
    static constexpr duration retry_after = std::chrono::seconds(1);
    static constexpr duration shown_for = std::chrono::seconds(1);

    [[gnu::noinline]] bool passes(call_context& call, detail::loop_monitor& loop)
    {
        // To refuse part of a request would waste the work that has been done for it.
        if (find_local(call, [](const admitted_request& /*outer*/) { return true; }))
            return true;
        const auto [is_admitted, delay] = loop.consider(call);
        loop_delay_ = delay;
        delay_seen_at_ = call.now();
        if (!is_admitted)
            refused_at_[static_cast<std::size_t>(call.priority())] = call.now();
        return is_admitted;
    }

    context_handle home_;
    detail::live<duration> loop_delay_;
    detail::live<time_point> delay_seen_at_{time_point::min()};
    std::array<detail::live<time_point>, priority_count> refused_at_;
};

} // namespace

load_shedder::load_shedder(const executor_arg& executor, const load_shedder_options& options)
    : policy(std::make_shared<shedder_stage>(executor, checked_options(type_name, options)))
{
}

void list_options(option_visitor& visitor, load_shedder_options& options)
{
    visitor.visit("name", options.name);
}

} // namespace breakwater
