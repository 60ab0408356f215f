#include "option_check.hpp"

#include <breakwater/time_limit.hpp>
#include <breakwater/timeout.hpp>

#include <string>

namespace breakwater {
namespace {

constexpr detail::option_check timeout_check("timeout");

asio::cancellation_type checked(asio::cancellation_type type)
{
    using enum asio::cancellation_type;
    if (type != terminal && type != partial && type != total)
        timeout_check.refuse("cancellation", std::to_string(static_cast<unsigned>(type)),
                             "terminal, partial or total");
    return type;
}

class timeout_stage final : public stateful_stage<time_limit> {
public:
    timeout_stage(time_span limit, const timeout_options& options)
        : stateful_stage(options.name),
          limit_(timeout_check.positive("limit", limit)),
          terms_{name(), checked(options.cancellation), timeout_check.positive("grace", options.grace)}
    {
    }

    step enter(call_context& call) override
    {
        if (limit_ != forever)
            emplace_local(call, call, later(call.now(), limit_), terms_);
        return step::inward;
    }

private:
    duration limit_;
    time_limit::terms terms_;
};

} // namespace

timeout::timeout(const executor_arg& /*executor*/, time_span limit, const timeout_options& options)
    : policy(std::make_shared<timeout_stage>(limit, options))
{
}

} // namespace breakwater
