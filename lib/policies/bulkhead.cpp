#include "option_check.hpp"
#include "permit_pool.hpp"

#include <breakwater/bulkhead.hpp>

namespace breakwater {
namespace {

using detail::permit_pool;

constexpr detail::option_check bulkhead_check("bulkhead");

class bulkhead_stage final : public stateful_stage<permit_pool::claim> {
public:
    explicit bulkhead_stage(const bulkhead_options& options)
        : stateful_stage(options.name),
          max_wait_(bulkhead_check.not_negative("max_wait", options.max_wait)),
          permits_(bulkhead_check.in_range("max_concurrent", options.max_concurrent, 1),
                   bulkhead_check.in_range("max_queued", options.max_queued, 0))
    {
    }

    step enter(call_context& call) override
    {
        permit_pool::claim& claim = emplace_local(call, permits_);
        if (claim.has_permit())
            return step::inward;
        const bool may_wait = max_wait_ != duration::zero() && permits_.has_room_to_wait();
        if (may_wait && claim.wait(call.suspend(later(call.now(), max_wait_))))
            return step::wait;
        return call.reject(errc::bulkhead_full);
    }

    step resume(call_context& call) override
    {
        return local(call)->stop_waiting() ? step::inward : call.reject(errc::bulkhead_full);
    }

    permit_pool& permits() noexcept { return permits_; }

private:
    duration max_wait_;
    permit_pool permits_;
};

} // namespace

bulkhead::bulkhead(const executor_arg& /*executor*/, const bulkhead_options& options)
    : policy(std::make_shared<bulkhead_stage>(options))
{
}

std::int64_t bulkhead::running() const noexcept
{
    return only_stage<bulkhead_stage>().permits().running();
}

std::int64_t bulkhead::queued() const noexcept
{
    return only_stage<bulkhead_stage>().permits().queued();
}

void bulkhead::resize(count max_concurrent) const
{
    only_stage<bulkhead_stage>().permits().resize(
        bulkhead_check.in_range("max_concurrent", max_concurrent, 1));
}

} // namespace breakwater
