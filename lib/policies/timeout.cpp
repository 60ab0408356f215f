#include "abandonment.hpp"
#include "call/forking.hpp"
#include "option_list.hpp"

#include <breakwater/time_limit.hpp>
#include <breakwater/timeout.hpp>

#include <algorithm>
#include <string>

namespace breakwater {
namespace {

class timeout_stage final : public stateful_stage<time_limit> {
public:
    explicit timeout_stage(const detail::timeout_settings& options)
        : stateful_stage(options.name, enter_only),
          limit_(options.limit.get()),
          terms_{name(), options.cancellation, options.grace.get()},
          abandons_(options.abandon)
    {
    }

    step enter(call_context& call) override
    {
        if (limit_ != forever)
            emplace_local(call, call, later(call.now(), limit_), terms_);
        return abandons_ ? detach(detail::walk::of(call)) : step::inward;
    }

    void describe(stage_info& info) const override
    {
        info.kind = "timeout";
        info.settings = detail::to_text(limit_) + (abandons_ ? ", abandoning" : "");
    }

    void bound(call_bounds& bounds) const override
    {
        if (limit_ == forever)
            return;
        const bool is_gentle = terms_.cancellation != asio::cancellation_type::terminal && !abandons_;
        const duration ends_by =
            later(time_point(limit_), is_gentle ? terms_.grace : duration()).time_since_epoch();
        if (bounds.longest_timeout > ends_by)
            bounds.flaw = "a timeout of " + detail::to_text(bounds.longest_timeout) +
                          " can never act, because one of " + detail::to_text(limit_) + " is around it";
        // One that abandons acts on any deadline around it.
        bounds.longest_timeout = abandons_ ? duration() : limit_;
        bounds.longest = std::min(bounds.longest, ends_by);
        bounds.can_fail = true;
    }

private:
    [[gnu::noinline]] step detach(detail::walk& call) const
    {
        return detail::forking(call).run(detail::run_abandonable(call, terms_));
    }

    duration limit_;
    time_limit::terms terms_;
    bool abandons_;
};

} // namespace

timeout::timeout(const executor_arg& /*executor*/, time_span limit, const timeout_options& options)
    : policy(std::make_shared<timeout_stage>(
          detail::checked("timeout", detail::timeout_settings{options, limit})))
{
}

} // namespace breakwater
